// libFuzzer targets for the parsers of files and network data. GPU_STACK_FUZZ_TARGET picks one, and
// scripts/fuzz runs them. An Error is a proper answer to bad input. Any other exception, or a broken promise,
// is a fault.

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/dates.h"
#include "base/error.h"
#include "base/text.h"
#include "base/toml/editor.h"
#include "base/url.h"
#include "indexes/metadata/source_metadata.h"
#include "indexes/metadata/source_tally.h"
#include "indexes/pages/simple_page.h"
#include "platforms/torch_symbols.h"
#include "project/base/inventory_file.h"
#include "project/base/kept_packages.h"
#include "project/format_1/record.h"
#include "project/project.h"
#include "project/pyproject/owned_entries.h"
#include "project/pyproject/tags.h"
#include "project/python_choice.h"
#include "project/requirements/import.h"
#include "project/settings/exclude_newer.h"
#include "recipes/format/recipe.h"
#include "runtime/environment/loader.h"
#include "runtime/report/node_report.h"
#include "runtime/witness/observation.h"
#include "specs/file_name.h"
#include "specs/metadata.h"
#include "specs/version_parts.h"
#include "system/http/file_url.h"
#include "system/http/login_stores.h"
#include "system/process/git.h"
#include "uv/lock_file.h"
#include "uv/seed.h"
#include "wheels/contents.h"
#include "wheels/deflate_tail.h"
#include "wheels/elf.h"
#include "wheels/fatbin.h"

namespace gpustack {
namespace {

void promise(bool kept) {
  if (!kept) std::abort();
}

/// What was printed must parse, and print the same again.
template <class Value>
void promise_round_trip(const Value& value) {
  try {
    promise(Value::parse(value.to_string()).to_string() == value.to_string());
  } catch (const Error&) {
    std::abort();
  }
}

/// One version, or file name, a line.
void fuzz_version(std::string_view input) {
  Version previous;
  for (const std::string_view line : split(input, '\n')) {
    WheelName::parse(line);
    sdist_version(line, "a-b");
    const std::optional<Version> version = Version::parse(line);
    if (!version) continue;
    promise(Version::parse(version->to_string()) == version);
    promise(VersionParts::parse(line)->to_string() == version->to_string());
    promise((*version <=> previous) == version->parts().compare(previous.parts()));
    previous = *version;
  }
}

void fuzz_requirement(std::string_view input) {
  if (const auto published = RequirementReader().read(input)) {
    promise_round_trip(*published);
    published->specifiers.lower_bounds().contains(published->specifiers.pinned().value_or(Version()));
  }
  promise_round_trip(Requirement::parse(input));
}

void fuzz_marker(std::string_view input) {
  const MarkerEnvironment environment = {{"python_version", "3.12"}, {"sys_platform", "linux"}};
  const Marker marker = Marker::parse(input);
  promise_round_trip(marker);
  promise((marker && Marker::parse(input)).evaluate(environment, "a") == marker.evaluate(environment, "a"));
  marker.negated().evaluate(environment);
}

void fuzz_metadata(std::string_view input) {
  const Metadata whole = Metadata::parse(input);
  const Metadata cached = Metadata::parse(essential_metadata(input));
  promise(whole.name == cached.name && whole.version == cached.version && whole.extras == cached.extras &&
          whole.requirements.size() == cached.requirements.size() && whole.defect == cached.defect);
}

/// The same text as each file of a source tree that is read.
void fuzz_source(std::string_view input) {
  SourceTally tally;
  for (const char* path : {"setup.py", "pyproject.toml", "PKG-INFO", "a/kernel.cu", "a/b.py"})
    tally.add(path, input.size(), [&] { return std::string(input); });
  const SourceSurvey survey = tally.survey();
  promise(SourceSurvey::parse(survey.to_toml()).variables == survey.variables);
  static_metadata({.pkg_info = "Name: a\nVersion: 1\n", .requires_txt = std::string(input), .survey = survey},
                  "1");
}

/// HTML or JSON, as the first byte decides.
void fuzz_page(std::string_view input) {
  const std::vector<PublishedFile> files =
      parse_simple_page({.body = input, .url = "https://example.org/simple/a/", .project = "a"});
  const ProjectPage page("a", files);
  for (std::size_t release = 0; release < page.versions().size(); ++release) {
    for (const PublishedFile& file : page.files(release)) {
      promise(!file.url.starts_with("file:") && !contains(file.name, '/'));
    }
  }
}

void fuzz_zip(std::string_view input) {
  const auto bytes_at = [&](const ByteRange& range) {
    promise(range.offset <= input.size() && range.size <= input.size() - range.offset);
    return input.substr(range.offset, range.size);
  };
  const ByteRange directory = locate_zip_directory(input, input.size());
  const std::vector<ZipMember> members = parse_zip_directory(bytes_at(directory), directory.offset);
  find_dist_info_member(members, "a", "METADATA");
  for (const ZipMember& member : members) {
    promise(extract_zip_member(member, bytes_at(member.record), 1 << 20).size() == member.size);
  }
}

void fuzz_deflate_tail(std::string_view input) { promise(inflate_tail(input).size() <= deflate_tail_limit); }

void fuzz_elf(std::string_view input) {
  MemoryBytes bytes(input);
  read_elf_header(bytes);
  read_elf(bytes);
  find_elf_section(bytes, ".dynstr");
  for (const std::string& symbol : read_elf_symbols(bytes, is_torch_symbol).imported)
    promise(is_torch_symbol(symbol));
}

void fuzz_fatbin(std::string_view input) {
  const std::string signed_input = std::string(fat_binary_signature).append(input);
  MemoryBytes bytes(signed_input);
  std::vector<FatBinary> containers;
  for (std::uint64_t offset = 0; const auto container = read_fat_binary(bytes, offset);) {
    promise(container->range.end() > offset && container->range.end() <= bytes.size());
    offset = container->range.end();
    containers.push_back(*container);
  }
  breadth(general_code(containers));
  find_toolkit_banner(input);
}

void fuzz_toml_editor(std::string_view input) {
  TomlEditor editor(std::string(input), "pyproject.toml");
  const std::array<TomlEntry, 3> entries = {
      {{{"tool", "uv", "environments"}, "\"os_name == 'posix'\"", TomlEntry::Kind::item},
       {{"tool", "uv", "index"}, "{ name = \"a\" }", TomlEntry::Kind::table},
       {{"tool", "uv", "sources", "a"}, "{ index = \"a\" }", TomlEntry::Kind::value}}};
  for (const TomlEntry& entry : entries) {
    if (entry.kind != TomlEntry::Kind::value) {
      editor.add_items(entry.path, {entry.literal}, entry.kind);
    } else if (find_at(editor.root(), entry.path) == nullptr) {
      editor.add_value(entry.path, entry.literal);
    } else {
      continue;
    }
    promise(find_entry(editor.root(), entry) != nullptr);
  }
}

/// pyproject.toml: what it declares, its tags, and the record of format 1.
void fuzz_pyproject(std::string_view input) {
  const LocalProject project =
      read_local_project(part_by_owner(input, parse_toml(input, "a"), {}).users, "/a");
  OwnedEntries owned{{{{"tool", "uv", "sources", "torch"}, "{ index = \"a\" }"}}};
  for (const PackageSource& source : project.sources)
    owned.narrowed.push_back({source.entry, {Platform{"linux", "aarch64"}.marker()}});
  with_owned_entries(with_owned_entries(std::string(input), "a", owned), "a", {});
  without_format_1_entries(input, parse_toml(input, "a"));
}

/// Every file that it includes has the same text.
void fuzz_pip_file(std::string_view input) {
  const WrittenRequirements written{
      "/a/r.txt",
      parse_requirements_file("/a/r.txt", "/a", [&](const fs::path&) { return std::string(input); })};
  const Workspace workspace = load_workspace("/a", "[project]\nname = 'a'\ndependencies = []\n");
  Reporter silent;
  load_workspace("/a", with_requirements(
                           workspace, "", written, [](const RequirementLine&) { return "b"; }, silent));
}

void fuzz_manifest(std::string_view input) { parse_manifest(input, "a"); }

void fuzz_inventory(std::string_view input) {
  const Inventory inventory = parse_inventory(input, "a");
  promise(parse_inventory(format_inventory(inventory), "a").digest == inventory.digest);
  inventory.image();
  const auto reader = [&](const std::string&) -> const Inventory& { return inventory; };
  Request request{
      .targets = {parse_manifest("hardware = 'gb10'\nbase = 'a'", "a", reader).targets.at(0).target}};
  add_kept_packages(request);
}

void fuzz_lock(std::string_view input) { format_lock(parse_lock(input, "a")); }

void fuzz_uv_lock(std::string_view input) {
  const UvLock lock{std::string(input)};
  UvLock::Machine(lock, {{"sys_platform", "linux"}}).installs({{"a"}, {"", Section::Kind::group, "dev"}});
  for (const auto& entry : lock.packages()) seed_for_uv(lock, {&entry.second}, {});
}

void fuzz_recipe(std::string_view input) { parse_recipe(input, "a.toml"); }

void fuzz_date(std::string_view input) {
  parse_http_date(input);
  if (const auto date = parse_iso_date(input);
      date && date->moment >= 0 && date->moment < std::int64_t{1} << 37)
    promise(parse_iso_date(format_timestamp(date->moment)).value().moment == date->moment);
  parse_exclude_newer(input, TimeZone::utc, 0);
}

/// Labels, and the versions of CUDA, drivers and Python as people type them.
void fuzz_label(std::string_view input) {
  cuda_of_version_label(input);
  mentions_cuda_major(input);
  mentions_gpu(input);
  parse_build_label(input);
  cuda_of_driver(input);
  parse_cuda(input);
  parse_python(input);
  Architecture::parse(input);
}

/// The first line is a URL, and the rest a netrc file.
void fuzz_url(std::string_view input) {
  const std::string url(input.substr(0, input.find('\n')));
  promise(percent_decode(percent_encode(url)) == url);
  url_file_name(resolve_url("https://host.example/a/b", url));
  path_of_file_url(url);
  hide_credentials(input);
  promise(url_secret_parameters(without_secrets(url)).empty());
  find_in_netrc(input.substr(url.size()), url, "", NetrcEntries::default_too);
  const LoginSettings logins{.addresses = {{url}}};
  // A login never leaves its origin.
  promise(!logins.given_for("https://host.example/x") || url_origin(url) == "https://host.example");
  require_escaped_login(url);
  if (url.starts_with("git+")) GitSource::parse(url);
}

/// A uv.toml, merged with itself as with a weaker file.
void fuzz_uv_settings(std::string_view input) {
  const TomlValue file = parse_toml(input, "uv.toml");
  warn_of_unknown_keys(file);
  TomlValue merged = file;
  for (const TomlValue& setting : file.children) merge_setting(merged, setting);
  // uv must be able to read what it is handed.
  try {
    parse_toml(settings_outside_project(merged), "settings");
  } catch (const Error&) {
    promise(false);
  }
  read_date_limits(merged);
  for (const TomlValue& index : merged.children_at("index")) read_configured_index(index, "/");
}

/// A node's report, ld.so.cache, and a package's version.py.
void fuzz_report(std::string_view input) {
  parse_loader_cache(input);
  parse_version_file(input, {"cuda"});
  parse_node_reports(input, "a");
}

void fuzz_tally(std::string_view input) {
  // The input is both the first counters and the text.
  std::string tally(offsetof(WitnessTally, text), '\0');
  input.copy(&tally[offsetof(WitnessTally, counters)], 16 * sizeof(WitnessCounter));
  parse_tally(tally.append(input));
}

using FuzzTarget = void (*)(std::string_view);

FuzzTarget chosen_target() {
  const std::initializer_list<std::pair<std::string_view, FuzzTarget>> targets = {
      {"version", fuzz_version},
      {"requirement", fuzz_requirement},
      {"marker", fuzz_marker},
      {"metadata", fuzz_metadata},
      {"page", fuzz_page},
      {"zip", fuzz_zip},
      {"deflate_tail", fuzz_deflate_tail},
      {"elf", fuzz_elf},
      {"fatbin", fuzz_fatbin},
      {"toml_editor", fuzz_toml_editor},
      {"pyproject", fuzz_pyproject},
      {"pip_file", fuzz_pip_file},
      {"manifest", fuzz_manifest},
      {"inventory", fuzz_inventory},
      {"lock", fuzz_lock},
      {"uv_lock", fuzz_uv_lock},
      {"uv_settings", fuzz_uv_settings},
      {"recipe", fuzz_recipe},
      {"source", fuzz_source},
      {"date", fuzz_date},
      {"label", fuzz_label},
      {"url", fuzz_url},
      {"report", fuzz_report},
      {"tally", fuzz_tally}};
  const char* wanted = std::getenv("GPU_STACK_FUZZ_TARGET");
  for (const auto& [name, target] : targets) {
    if (wanted != nullptr && name == wanted) return target;
  }
  std::fputs("error: GPU_STACK_FUZZ_TARGET must name a target in tests/fuzz/targets.cpp\n", stderr);
  std::_Exit(2);
}

}  // namespace
}  // namespace gpustack

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const gpustack::FuzzTarget target = gpustack::chosen_target();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const gpustack::Error&) {
    // The input was refused.
  }
  return 0;
}
