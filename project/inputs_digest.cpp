// The digest in a lock's `inputs`, by which a stale lock is known. What goes into it is part of the lock's
// format: a change here makes every user's lock stale.

#include "project/inputs_digest.h"

#include <array>

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/format_1/record.h"
#include "project/local_url.h"
#include "project/pyproject/narrowing.h"
#include "system/files.h"
#include "system/sha256.h"

namespace gpustack {
namespace {

/// The value without its layout or credentials, and with the keys of tables in order.
std::string digestible_toml(const TomlValue& value) {
  if (value.children.empty()) return double_quoted(hide_credentials(value.text));
  auto parts = transformed(value.children, [](const TomlValue& child) {
    return toml_key(child.key) + "=" + digestible_toml(child);
  });
  if (value.kind == TomlValue::Kind::table) std::ranges::sort(parts);
  return "[" + join(parts, ",") + "]";
}

/// An unordered set of labelled facts.
class InputFacts {
 public:
  explicit InputFacts(fs::path root) : root_(std::move(root)) {}

  void add(std::string_view label, std::string_view value) {
    if (!value.empty()) lines_.push_back(fmt::format("{} {}", label, value));
  }
  void add(std::string_view label, const std::vector<Requirement>& requirements) {
    for (Requirement requirement : requirements) {
      requirement.url = portable_url(requirement.url, root_);
      add(label, requirement.to_string());
    }
  }
  void add_file(const fs::path& path) {
    if (!fs::is_regular_file(path)) return;
    add(path.lexically_relative(root_).string(), sha256(with_unix_line_ends(read_file(path))));
  }
  std::string digest() {
    sort_unique(lines_);
    return sha256(join(lines_, "\n"));
  }

 private:
  fs::path root_;
  std::vector<std::string> lines_;
};

void add_manifest_facts(const Manifest& manifest, InputFacts& facts) {
  for (const ManifestTarget& entry : manifest.targets) {
    const Target& target = entry.target;
    facts.add("target", fmt::format("{} {} {} {} {} {} {} {} {} {} {}", target.name, target.hardware.name,
                                    target.platform.cpu, target.hardware.capability.to_string(),
                                    target.platform.glibc.to_string(), target.platform.python.to_string(),
                                    target.cuda.to_string(), target.cuda_is_explicit, target.driver,
                                    target.nightly, target.marker.to_string()));
    facts.add("framework of " + target.name, entry.frameworks);
    facts.add("base of " + target.name, target.base_digest());
  }
  for (const std::string& name : manifest.base_choices.keep.as_written()) facts.add("base-keep", name);
  for (const std::string& name : manifest.base_choices.replace.as_written()) facts.add("base-replace", name);
  for (const std::string& name : manifest.base_choices.as_release.as_written())
    facts.add("base-as-release", name);
  for (const std::string& name : manifest.allow_cpu.as_written()) facts.add("allow-cpu", name);
  for (const std::string& name : manifest.assume_fit.as_written()) facts.add("assume-fit", name);
  facts.add("override", manifest.overrides);
  facts.add("exclude-newer", manifest.exclude_newer_text);
  facts.add("pypi", without_credentials(manifest.pypi_url));
  for (const auto& [name, root] : manifest.vendor_roots)
    facts.add(name, double_quoted(without_credentials(root)));
  for (const std::string& name : manifest.trusted_rebuilds) facts.add(name, "on");
  for (const VendorIndex& vendor : manifest.vendors) {
    const std::string name = "vendor " + vendor.index.name;
    facts.add(name, without_credentials(vendor.index.url) + toml_strings(vendor.packages.patterns));
    // These add nothing where they are left out, so that the digest of an older manifest stays.
    for (const std::string& path : vendor.paths) facts.add(name + " path", path);
    facts.add(name + " nightly", vendor.nightly_path);
    facts.add(name + " cpu", vendor.cpu);
    facts.add(name + " format", vendor.index.is_flat ? "flat" : "");
    for (const MajorMinor cuda : vendor.variants) facts.add(name + " cuda", cuda.to_string());
    for (const std::string& package : vendor.fall_backs.patterns) facts.add(name + " fall-back", package);
  }
}

/// Formatters sort lists and respace what is in them. Only the order of indexes has a meaning.
std::string digestible_setting(const TomlValue& setting, int format_version) {
  if (format_version == 1 || contains(std::array{"index", "extra-index-url", "find-links"}, setting.key))
    return digestible_toml(setting);
  return squeezed(hide_credentials(unordered_toml(setting)));
}

void add_setting_facts(const std::string& label, const TomlValue* table, int format_version,
                       InputFacts& facts) {
  constexpr std::string_view resolution_keys =
      "conflicts constraint-dependencies default-groups dependency-groups dependency-metadata environments "
      "exclude-dependencies exclude-newer exclude-newer-package extra-index-url find-links index "
      "index-strategy index-url no-binary no-binary-package no-build no-build-package no-index "
      "override-dependencies package prerelease prerelease-package required-environments resolution sources";
  if (table == nullptr) return;
  const std::vector<std::string_view> keys = split(resolution_keys, ' ');
  for (const TomlValue& setting : table->as_table()) {
    if (!contains(keys, setting.key) || (setting.children.empty() && setting.text.empty())) continue;
    facts.add(label + " " + setting.key, digestible_setting(setting, format_version));
  }
}

/// The files that a build backend most likely takes requirements from.
void add_backend_facts(const fs::path& folder, InputFacts& facts) {
  const fs::path file = folder / pyproject_file_name;
  std::vector<std::string> names = {"setup.py", "setup.cfg", "requirements.txt"};
  const TomlValue document = parse_toml(read_file_if_present(file).value_or(""), file.string());
  if (const TomlValue* dynamic = document.find_path({"tool", "setuptools", "dynamic"})) {
    std::vector<TomlValue> lists = dynamic->children_at("optional-dependencies");
    if (const TomlValue* dependencies = dynamic->find("dependencies")) lists.push_back(*dependencies);
    for (const TomlValue& list : lists) {
      append(names, list.strings_at("file"));
    }
  }
  for (const std::string& name : names) facts.add_file(folder / name);
}

void add_group_facts(const TargetGroup& group, const fs::path& root, InputFacts& facts) {
  facts.add("environment of " + group.request.targets.front().name, group.stack_marker.to_string());
  for (const auto& [name, package] : group.request.direct) {
    if (package.is_member) continue;
    facts.add("direct " + name, package.location + " " + package.metadata.version.to_string());
    facts.add("direct " + name, package.metadata.requirements);
  }
  for (const UnreadSource& source : group.unread_sources) {
    facts.add("unread " + source.name, source.location);
    if (contains(source.location, ':') || !fs::is_directory(root / source.location)) continue;
    add_backend_facts(root / source.location, facts);
    if (!source.is_member) facts.add_file(root / source.location / pyproject_file_name);
  }
}

}  // namespace

std::string digest_inputs(const Project& project, int format_version) {
  InputFacts facts(project.root);
  add_manifest_facts(project.manifest, facts);
  for (const LocalProject& member : project.workspace.members) {
    const std::string label = member.folder.lexically_relative(project.root);
    facts.add(label + " requires-python", member.requires_python.to_string());
    if (member.is_package) facts.add(label, "is a package");
    if (member.folder != project.root) facts.add(label + " name", member.name);
    for (const Section& section : member.sections) {
      facts.add(fmt::format("{} {} {}", label, static_cast<int>(section.kind), section.name),
                section.requirements);
    }
    std::optional<TomlValue> older;
    if (format_version == 1 && member.folder == project.root) older = as_format_1_digests_it(member.text);
    add_setting_facts(label, (older ? *older : member.document).find_path({"tool", "uv"}), format_version,
                      facts);
  }
  if (const auto text = read_file_if_present(project.root / "uv.toml")) {
    const TomlValue settings = parse_toml(*text, "uv.toml");
    add_setting_facts("uv.toml", &settings, format_version, facts);
  }
  for (const TargetGroup& group : project.groups) add_group_facts(group, project.root, facts);
  return facts.digest();
}

}  // namespace gpustack
