#include "project/manifest.h"

#include <ctime>

#include "base/text.h"
#include "platforms/frameworks.h"
#include "project/base/inventory_file.h"
#include "project/python_choice.h"
#include "project/settings/exclude_newer.h"
#include "project/toml_values.h"
#include "project/vendor_rows.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// A target's own keys, with the top-level ones as their defaults.
struct TargetKeys {
  const TomlValue& own;
  const TomlValue& defaults;
  const InventoryReader& reader;

  const TomlValue* find(std::string_view key) const {
    const TomlValue* value = own.find(key);
    return value != nullptr ? value : defaults.find(key);
  }
};

Error not_a(const TomlValue& value, std::string_view kind, std::string_view example) {
  return value.error(fmt::format("`{}` is not {}", value.text, kind),
                     {fmt::format("write it as in `{} = \"{}\"`", value.key, example)});
}

MajorMinor read_capability(const TomlValue& value) {
  std::string text = lower(scalar_text(value));
  for (const std::string_view prefix : {"sm", "compute", "_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  if (!contains(text, '.') && text.size() > 1 && (text.size() > 2 || text[0] != '1')) {
    text.insert(text.size() - 1, ".");
  }
  const auto capability = MajorMinor::parse(text);
  if (!capability || capability->major < 5 || capability->major > 99 || capability->minor > 9) {
    throw not_a(value, "the compute capability of a GPU that CUDA supports", "12.1");
  }
  return *capability;
}

Hardware read_hardware(const TomlValue* name, const TargetKeys& keys) {
  const TomlValue* cpu = keys.find("cpu");
  const TomlValue* capability = keys.find("compute-capability");
  if (name == nullptr && (cpu == nullptr || capability == nullptr)) {
    throw keys.own.error("`hardware` is missing", {"name the GPU machine, as in `hardware = \"gb10\"`",
                                                   "an unlisted GPU is `cpu` and `compute-capability`"});
  }
  const std::string typed = name != nullptr ? scalar_text(*name) : "";
  Hardware listed;
  if (name != nullptr && (cpu == nullptr || capability == nullptr || find_hardware(typed))) {
    listed = located(*name, [&] { return supported_hardware(typed); });
  }
  if (cpu == nullptr && capability == nullptr) return listed;

  const std::string cpu_name = cpu != nullptr ? scalar_text(*cpu) : listed.cpu;
  const MajorMinor number = capability != nullptr ? read_capability(*capability) : listed.capability;
  Hardware described =
      located(cpu != nullptr ? *cpu : *capability, [&] { return unlisted_hardware(cpu_name, number); });
  if (described.cpu == listed.cpu && described.capability == listed.capability) return listed;
  if (!listed.name.empty()) described.name = listed.name;
  return described;
}

bool read_is_nightly(const TomlValue* channel) {
  if (channel == nullptr) return false;
  const std::string name = lower(scalar_text(*channel));
  if (name == "stable" || name == "nightly") return name == "nightly";
  throw channel->error(fmt::format("unknown channel `{}`", channel->text),
                       {did_you_mean(name, {"stable", "nightly"}, "write `stable` or `nightly`")});
}

Target read_cuda_and_driver(const Hardware& hardware, const TargetKeys& keys,
                            std::optional<MajorMinor> of_base) {
  const TomlValue* cuda = keys.find("cuda");
  const TomlValue* driver = keys.find("driver");
  std::optional<MajorMinor> release = of_base;
  if (cuda != nullptr) {
    release = parse_cuda(scalar_text(*cuda));
    if (!release) throw not_a(*cuda, "a CUDA version", "13.0");
    if (of_base && of_base->major != release->major)
      throw cuda->error(fmt::format("the base has CUDA {}", of_base->to_string()), {"leave `cuda` out"});
  }
  // Without the driver first, so that each complaint gets the line that causes it.
  Target target =
      located(cuda != nullptr ? *cuda : keys.own, [&] { return make_target(hardware, {}, release); });
  if (driver == nullptr) return target;
  const std::string version = scalar_text(*driver);
  // Such a base runs only if it brings compatibility libraries, which then stand in for the driver.
  if (of_base && cuda_of_driver(version).value_or(*of_base).major < of_base->major) return target;
  return located(*driver, [&] { return make_target(hardware, {}, release, version); });
}

std::string read_base_file(const TomlValue* value) {
  if (value == nullptr || (value->kind == TomlValue::Kind::boolean && !value->as_boolean())) return {};
  if (value->kind != TomlValue::Kind::string || value->text.empty())
    throw not_a(*value, "the path of an inventory", inventory_file_name);
  return value->text;
}

/// The base has the last word on the CPU and the Python.
void lay_target_on_base(const TargetKeys& keys, Target& target) {
  const Inventory& base = *target.base;
  if (base.cpu != target.platform.cpu) {
    throw keys.find("base")->error(
        fmt::format("the base is for {}, and {} is {}", base.cpu, target.name, target.platform.cpu),
        {"record it on the target's own kind of machine, and give each CPU a `[targets.NAME]` of its own"});
  }
  target.cuda_is_explicit = keys.find("cuda") != nullptr;
  const TomlValue* python = keys.find("python");
  if (python != nullptr && series_of(base.python) != target.platform.python_version())
    throw python->error(fmt::format("the base has Python {}", base.python.to_string()),
                        {"leave `python` out"});
  target.platform.python = base.python;
  if (target.glibc_is_known || !base.glibc) return;
  target.platform.glibc = *base.glibc;
  target.glibc_is_known = true;
}

ManifestTarget read_manifest_target(const TomlValue* hardware, const TargetKeys& keys) {
  std::string base_file = read_base_file(keys.find("base"));
  std::shared_ptr<const Inventory> base;
  if (!base_file.empty() && keys.reader) base = std::make_shared<const Inventory>(keys.reader(base_file));
  Target target =
      read_cuda_and_driver(read_hardware(hardware, keys), keys, base ? base->cuda() : std::nullopt);
  if (const TomlValue* python = keys.find("python")) {
    located(*python, [&] { require_standard_python(scalar_text(*python), "python"); });
    const auto version = parse_python(scalar_text(*python));
    if (!version) throw not_a(*python, "one version of standard CPython 3", "3.12");
    target.platform.python = *version;
  }
  if (const TomlValue* glibc = keys.find("glibc")) {
    const auto version = MajorMinor::parse(scalar_text(*glibc));
    if (!version || version->major != 2 || version->minor < 5 || version->minor > 99) {
      throw not_a(*glibc, "a glibc version", "2.39");
    }
    target.platform.glibc = *version;
    target.glibc_is_known = true;
  }
  target.nightly = read_is_nightly(keys.find("channel"));
  target.marker = read_marker(keys.find("marker"));
  target.base = base;
  if (base) lay_target_on_base(keys, target);

  std::vector<Requirement> frameworks = read_requirements(keys.find("frameworks"));
  for (Requirement& framework : frameworks) {
    if (framework.url.empty()) framework.name = expand_short_name(framework.name);
  }
  return {std::move(target), std::move(frameworks), std::move(base_file)};
}

std::vector<std::string> manifest_keys() {
  std::vector<std::string> keys = manifest_target_keys();
  keys.insert(keys.end(), {"allow-cpu", "assume-fit", "overrides", "exclude-newer", "targets", "indexes",
                           "base-keep", "base-replace", "base-as-release"});
  return keys;
}

std::vector<ManifestTarget> read_short_form(const TomlValue& document, const InventoryReader& reader) {
  const TargetKeys keys{document, document, reader};
  const std::vector<const TomlValue*> names = items_of(document.find("hardware"));
  if (names.empty()) return {read_manifest_target(nullptr, keys)};
  std::vector<ManifestTarget> targets;
  for (const TomlValue* name : names) {
    ManifestTarget next = read_manifest_target(name, keys);
    const auto is_same = [&](const ManifestTarget& other) { return other.target.name == next.target.name; };
    if (std::ranges::none_of(targets, is_same)) targets.push_back(std::move(next));
  }
  return targets;
}

std::vector<ManifestTarget> read_long_form(const TomlValue& document, const InventoryReader& reader) {
  const TomlValue& tables = document.at("targets");
  if (tables.kind != TomlValue::Kind::table || tables.children.empty()) {
    throw tables.error("`targets` must hold one table for each target", {"start each with `[targets.NAME]`"});
  }
  std::vector<ManifestTarget> targets;
  for (const TomlValue& table : tables.children) {
    if (table.kind != TomlValue::Kind::table || !is_valid_name(table.key)) {
      throw table.error(
          fmt::format("`{}` is not a target", table.key),
          {"start each with `[targets.NAME]`, where NAME has letters, digits, `-`, `_` and `.`"});
    }
    for (const TomlValue& entry : table.children) {
      if (contains(manifest_keys(), entry.key) && !contains(manifest_target_keys(), entry.key)) {
        throw entry.error(fmt::format("`{}` holds for all targets, and cannot be set for one", entry.key),
                          {"move it above the first `[targets.NAME]`"});
      }
    }
    table.allow_keys(manifest_target_keys());
    const TargetKeys keys{table, document, reader};
    const std::vector<const TomlValue*> names = items_of(keys.find("hardware"));
    if (names.size() > 1) {
      throw names[1]->error(fmt::format("target `{}` must have one `hardware`, not a list", table.key),
                            {"give each machine a `[targets.NAME]` of its own"});
    }
    targets.push_back(read_manifest_target(names.empty() ? nullptr : names.front(), keys));
    targets.back().target.name = table.key;
  }
  return targets;
}

void read_manifest_indexes(const TomlValue& table, Manifest& manifest) {
  for (const TomlValue& entry : table.as_table()) {
    const VendorIndex* built_in = find_built_in_vendor(entry.key);
    if (entry.key == "pypi") {
      manifest.pypi_url = read_index_url(entry);
    } else if (entry.kind == TomlValue::Kind::table && is_valid_name(entry.key)) {
      manifest.vendors.push_back(read_vendor_row(entry));
    } else if (built_in == nullptr) {
      std::vector<std::string> names = {"pypi"};
      for (const VendorIndex& vendor : built_in_vendors()) names.push_back(vendor.index.name);
      throw entry.error(
          fmt::format("unknown index `{}`", entry.key),
          {did_you_mean(entry.key, names,
                        R"(another index is written `NAME = { url = "...", packages = ["..."] }`)")});
    } else if (entry.kind != TomlValue::Kind::boolean) {
      manifest.vendor_roots[entry.key] = read_index_url(entry);
    } else if (!entry.as_boolean()) {
      manifest.vendor_roots[entry.key] = "";
    } else if (built_in->has_rebuilds) {
      manifest.trusted_rebuilds.insert(entry.key);
    }
  }
}

}  // namespace

std::vector<std::string> manifest_target_keys() {
  return {"hardware",           "cuda",   "python", "frameworks", "channel", "driver", "glibc", "cpu",
          "compute-capability", "marker", "base"};
}

TomlPath path_of_target_key(const TomlValue& document, const std::string& target, const std::string& key) {
  return document.find("targets") != nullptr ? TomlPath{"targets", target, key} : TomlPath{key};
}

std::string Manifest::base_digest_of(std::string_view name) const {
  const ManifestTarget* entry = find_target(name);
  return entry != nullptr ? entry->target.base_digest() : "";
}

const ManifestTarget* Manifest::find_target(std::string_view name) const {
  const auto found =
      std::ranges::find_if(targets, [&](const ManifestTarget& entry) { return entry.target.name == name; });
  return found != targets.end() ? &*found : nullptr;
}

const ManifestTarget& Manifest::require_target(std::string_view name) const {
  if (const ManifestTarget* entry = find_target(name)) return *entry;
  const std::vector<std::string> names = target_names();
  throw Error(fmt::format("{} has no target `{}`", manifest_file_name, name),
              {did_you_mean(name, names, "it has " + list_in_words(names))});
}

std::vector<std::string> Manifest::target_names() const {
  return transformed(targets, [](const ManifestTarget& entry) { return entry.target.name; });
}

std::vector<Requirement> Manifest::frameworks_of(std::string_view name) const {
  const ManifestTarget* entry = find_target(name);
  return entry != nullptr ? entry->frameworks : std::vector<Requirement>();
}

std::set<std::string> Manifest::framework_names() const {
  std::set<std::string> names;
  for (const ManifestTarget& entry : targets) {
    for (const Requirement& framework : entry.frameworks) names.insert(framework.name);
  }
  return names;
}

Manifest parse_manifest(std::string_view text, std::string_view file, const InventoryReader& reader) {
  const TomlValue document = parse_toml(text, file);
  document.allow_keys(manifest_keys());
  const auto list_at = [&](std::string_view key) {
    return PackageList(read_package_names(document.find(key)));
  };
  Manifest manifest{
      .allow_cpu = list_at("allow-cpu"),
      .assume_fit = list_at("assume-fit"),
      .base_choices = {list_at("base-keep"), list_at("base-replace"), list_at("base-as-release")},
      .overrides = read_requirements(document.find("overrides"))};
  if (manifest.base_choices.replace.covers(torch_name())) {
    throw document.at("base-replace")
        .error(fmt::format("a base's {} cannot be replaced, as the rest of it is built on that one",
                           torch_name()),
               {"to do without the base, take out `base`"});
  }
  manifest.targets = document.find("targets") != nullptr ? read_long_form(document, reader)
                                                         : read_short_form(document, reader);
  if (const TomlValue* exclude_newer = document.find("exclude-newer")) {
    manifest.exclude_newer_text = scalar_text(*exclude_newer);
    manifest.exclude_newer = located(*exclude_newer, [&] {
      return parse_exclude_newer(manifest.exclude_newer_text, TimeZone::utc, std::time(nullptr));
    });
  }
  if (const TomlValue* indexes = document.find("indexes")) read_manifest_indexes(*indexes, manifest);
  return manifest;
}

}  // namespace gpustack
