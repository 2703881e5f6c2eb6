#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "project/lock/lock.h"
#include "project/toml_values.h"
#include "system/files.h"

namespace gpustack {
namespace {

template <class Choice>
Choice locked_choice(const TomlValue& value, std::initializer_list<Choice> choices) {
  std::optional<Choice> found;
  for (const Choice choice : choices) {
    if (to_string(choice) == value.as_string()) found = choice;
  }
  return expect_valid(found, value);
}

std::vector<Architecture> locked_architectures(const TomlValue& table, std::string_view key) {
  return transformed(table.children_at(key), [](const TomlValue& item) {
    return expect_valid(Architecture::parse(item.as_string()), item);
  });
}

WheelFacts read_locked_facts(const TomlValue& table) {
  WheelFacts facts{.evidence = locked_choice(table.at("evidence"),
                                             {Evidence::unknown, Evidence::declared, Evidence::inspected}),
                   .is_gpu_build = table.boolean_or("gpu-build", true),
                   .general = {locked_architectures(table, "sass"), locked_architectures(table, "ptx")}};
  if (const TomlValue* cuda = table.find("cuda")) facts.cuda = read_major_minor(*cuda);
  if (const TomlValue* needs = table.find("needs")) facts.needed_libraries = needs->as_strings();
  return facts;
}

LockedPackage read_locked_package(const TomlValue& table, const fs::path& root) {
  using Source = LockedPackage::Source;
  LockedPackage package{.name = read_package_name(table.at("name")),
                        .version = read_version(table.at("version")),
                        .index = absolute_url(table.string_or("index"), root),
                        .vendor = table.string_or("vendor"),
                        .url = absolute_url(table.string_or("url"), root),
                        .sha256 = table.string_or("sha256"),
                        .lacks_label_inside = table.boolean_or("lacks-label-inside", false),
                        .dependencies = table.strings_at("dependencies"),
                        .added = table.strings_at("added"),
                        .stands_in_for = table.strings_at("stands-in-for"),
                        .system_libraries = table.strings_at("system-needs"),
                        .is_pinned = table.boolean_or("pinned", false),
                        .is_for_other_gpus = table.boolean_or("for-other-gpus", false),
                        .varies = table.boolean_or("varies", false),
                        .recipe_digest = table.string_or("recipe-digest"),
                        .recipe_pin = table.string_or("recipe-pin"),
                        .built_against = table.strings_at("built-against")};
  if (const TomlValue* survey = table.find("survey")) package.survey = SourceSurvey::from_toml(*survey);
  package.file_name = table.string_or("filename", url_file_name(package.url));
  if (const TomlValue* source = table.find("source")) {
    package.source =
        locked_choice(*source, {Source::wheel, Source::sdist, Source::recipe, Source::direct, Source::base});
  }
  if (const TomlValue* size = table.find("size"))
    package.size = static_cast<std::uint64_t>(size->as_integer());
  if (const TomlValue* gpu = table.find("gpu")) package.gpu = read_locked_facts(*gpu);
  return package;
}

Hardware read_locked_hardware(const TomlValue& table) {
  const std::string& name = table.at("hardware").as_string();
  const std::string& cpu = table.at("cpu").as_string();
  const MajorMinor capability = read_major_minor(table.at("compute-capability"));
  for (const Hardware& listed : known_hardware()) {
    if (listed.name == name && listed.cpu == cpu && listed.capability == capability) return listed;
  }
  Hardware hardware = located(table.at("cpu"), [&] { return unlisted_hardware(cpu, capability); });
  hardware.name = name;
  return hardware;
}

TargetSections read_locked_sections(const TomlValue& target) {
  TargetSections sections;
  for (const TomlValue& table : target.children_at("section")) {
    const SectionName name{table.string_or("package"),
                           table.find("extra") != nullptr ? Section::Kind::extra : Section::Kind::group,
                           table.string_or("extra", table.string_or("group"))};
    const std::string role = table.string_or("role");
    if (role == "cpu" || role == "gpu") {
      (role == "cpu" ? sections.cpu : sections.gpu).insert(name);
    } else {
      sections.left_out[name] = table.string_or("reason");
    }
  }
  return sections;
}

LockedTarget read_locked_target(const TomlValue& table, const fs::path& root) {
  LockedTarget locked{.target = {.name = table.at("name").as_string(),
                                 .hardware = read_locked_hardware(table),
                                 .platform = {.cpu = table.at("cpu").as_string(),
                                              .python = read_version(table.at("python")),
                                              .glibc = read_major_minor(table.at("glibc"))},
                                 .cuda = read_major_minor(table.at("cuda")),
                                 .cuda_is_explicit = table.boolean_or("cuda-is-explicit", false),
                                 .driver = table.string_or("driver"),
                                 .driver_cuda = read_major_minor(table.at("driver-cuda")),
                                 .nightly = table.string_or("channel") == "nightly",
                                 .marker = read_marker(table.find("marker"))},
                      .stack_marker = read_marker(table.find("environment")),
                      .sections = read_locked_sections(table),
                      .base = table.string_or("base")};
  Platform& platform = locked.target.platform;
  locked.target.glibc_is_known = platform.glibc != locked.target.hardware.glibc;
  platform = platform.with_kernel_for(locked.stack_marker).value_or(platform);
  const std::vector<TomlValue>& packages = table.children_at("package");
  locked.packages.reserve(packages.size());
  for (const TomlValue& package : packages) locked.packages.push_back(read_locked_package(package, root));
  return locked;
}

/// Sorts by name, and keeps the first of each. False when that was not needed.
template <class Item, class NameOf>
bool put_in_order(std::vector<Item>& items, NameOf name_of) {
  if (std::ranges::adjacent_find(items, std::greater_equal(), name_of) == items.end()) return false;
  std::ranges::stable_sort(items, {}, name_of);
  items.erase(
      std::unique(items.begin(), items.end(),
                  [&](const Item& left, const Item& right) { return name_of(left) == name_of(right); }),
      items.end());
  return true;
}

/// Where a merge takes lines from both sides, a table may have a key twice. The first stays.
std::string without_repeated_keys(std::string_view text) {
  std::string kept;
  std::set<std::string_view> keys;
  bool is_repeat = false;
  bool is_in_list = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool continues_list = line.starts_with(' ') || line.starts_with(']');
    if (line.starts_with('[')) keys.clear();
    if (!continues_list) {
      if (is_in_list) kept += "]\n";
      is_repeat = contains(line, '=') && !keys.insert(line.substr(0, line.find('='))).second;
    }
    const bool is_kept = !is_repeat && (is_in_list || !continues_list);
    if (is_kept) kept.append(line) += '\n';
    is_in_list = is_kept && (line.starts_with(' ') || trim(line).ends_with('['));
  }
  return kept;
}

void refuse_merge_markers(std::string_view text, std::string_view file) {
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!is_merge_conflict_marker(line)) continue;
    throw Error(fmt::format("{}:{}: the lock has merge conflict markers", file, number),
                {fmt::format("take either side, as with `git checkout --ours {}`, then run `gpustack lock`",
                             lock_file_name)});
  }
}

/// Calls `read`, and adds the cure for a damaged lock to any Error.
template <class Read>
auto or_damaged_lock(Read read) {
  try {
    return read();
  } catch (const Error& fault) {
    throw Error(fault.what(),
                {fmt::format("restore {} from version control, or delete it and run `gpustack lock`",
                             lock_file_name)});
  }
}

}  // namespace

Lock parse_lock(std::string_view text, std::string_view file, const fs::path& root) {
  refuse_merge_markers(text, file);
  bool was_merged = false;
  const TomlValue document = or_damaged_lock([&] {
    try {
      return parse_toml(text, file);
    } catch (const Error&) {
      // A file that was cut short is no merge.
      if (!text.ends_with('\n')) throw;
      was_merged = true;
      return parse_toml(without_repeated_keys(text), file);
    }
  });
  const std::int64_t version = or_damaged_lock([&] { return document.at("version").as_integer(); });
  if (version < 1 || version > lock_format_version) {
    throw document.at("version").error(
        fmt::format("the lock has format version {}, and this gpustack reads versions 1 to {}", version,
                    lock_format_version),
        {"upgrade gpustack, as with `uv tool upgrade uv-gpustack`"});
  }
  return or_damaged_lock([&] {
    Lock lock{.version = static_cast<int>(version),
              .inputs = document.string_or("inputs"),
              .entries = document.string_or("entries")};
    for (const TomlValue& target : document.at("target").as_array()) {
      lock.targets.push_back(read_locked_target(target, root));
      was_merged |= put_in_order(lock.targets.back().packages,
                                 [](const LockedPackage& package) { return std::string_view(package.name); });
    }
    was_merged |= put_in_order(
        lock.targets, [](const LockedTarget& locked) { return std::string_view(locked.target.name); });
    // It still gives the versions to keep, and reads as out of date.
    if (was_merged) lock.inputs.clear();
    if (lock.targets.empty()) throw document.error("the lock has no target");
    return lock;
  });
}

std::optional<Lock> read_lock(const fs::path& root) {
  const auto text = read_file_if_present(root / lock_file_name);
  if (!text || trim(*text).empty()) return std::nullopt;
  return parse_lock(*text, lock_file_name, root);
}

}  // namespace gpustack
