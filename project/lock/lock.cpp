#include "project/lock/lock.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"

namespace gpustack {
namespace {

/// Writes `key = value` lines, and leaves out those that have nothing to say.
class LockLines {
 public:
  void raw(std::string_view key, std::string_view value) {
    text_.append(key).append(" = ").append(value) += '\n';
  }
  void string(std::string_view key, std::string_view value) {
    if (!value.empty()) raw(key, double_quoted(value));
  }
  void flag(std::string_view key, bool value) {
    if (value) raw(key, "true");
  }
  /// A long list gets a line for each item, so that diffs and merges stay small.
  void list(std::string_view key, std::vector<std::string> values) {
    if (values.empty()) return;
    std::string lines = "[\n";
    for (std::string& value : values) {
      if (contains(value, '@')) value = hide_credentials(value);
      lines.append("  ").append(double_quoted(value)) += ",\n";
    }
    constexpr std::size_t longest_line = 100;
    raw(key, lines.size() > longest_line ? lines + "]" : toml_strings(values));
  }
  void line(std::string_view text) { text_.append(text) += '\n'; }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

std::string gpu_facts_table(const WheelFacts& facts) {
  std::vector<std::string> entries = {"evidence = " + double_quoted(to_string(facts.evidence))};
  if (!facts.is_gpu_build) entries.emplace_back("gpu-build = false");
  if (facts.cuda) entries.push_back("cuda = " + double_quoted(facts.cuda->to_string()));
  if (!facts.general.sass.empty())
    entries.push_back("sass = " + toml_strings(architecture_names(facts.general.sass)));
  if (!facts.general.ptx.empty())
    entries.push_back("ptx = " + toml_strings(architecture_names(facts.general.ptx)));
  if (facts.needed_libraries) entries.push_back("needs = " + toml_strings(*facts.needed_libraries));
  return "{ " + join(entries, ", ") + " }";
}

void write_locked_package(LockLines& lines, const LockedPackage& package, const fs::path& root) {
  lines.line("\n[[target.package]]");
  lines.string("name", package.name);
  lines.string("version", package.version.to_string());
  if (!package.is_index_wheel()) lines.string("source", to_string(package.source));
  lines.string("index", portable_url(package.index, root));
  lines.string("vendor", package.vendor);
  lines.string("url", portable_url(package.url, root));
  if (package.file_name != url_file_name(package.url)) lines.string("filename", package.file_name);
  lines.string("sha256", package.sha256);
  if (package.size != 0) lines.raw("size", std::to_string(package.size));
  lines.flag("lacks-label-inside", package.lacks_label_inside);
  lines.string("recipe-digest", package.recipe_digest);
  lines.string("recipe-pin", package.recipe_pin);
  if (package.survey) lines.raw("survey", package.survey->to_toml());
  lines.list("built-against", package.built_against);
  lines.flag("pinned", package.is_pinned);
  lines.flag("for-other-gpus", package.is_for_other_gpus);
  lines.flag("varies", package.varies);
  if (package.gpu) lines.raw("gpu", gpu_facts_table(*package.gpu));
  lines.list("system-needs", package.system_libraries);
  lines.list("stands-in-for", package.stands_in_for);
  lines.list("dependencies", package.dependencies);
  lines.list("added", package.added);
}

void write_section(LockLines& lines, const SectionName& name, std::string_view role) {
  lines.line("\n[[target.section]]");
  lines.string("package", name.member);
  lines.string(word_for(name.kind), name.name);
  lines.string("role", role);
}

void write_locked_target(LockLines& lines, const LockedTarget& locked) {
  const Target& target = locked.target;
  lines.line("\n[[target]]");
  lines.string("name", target.name);
  lines.string("hardware", target.hardware.name);
  lines.string("cpu", target.platform.cpu);
  lines.string("compute-capability", target.hardware.capability.to_string());
  lines.string("glibc", target.platform.glibc.to_string());
  lines.string("python", target.platform.python.to_string());
  lines.string("cuda", target.cuda.to_string());
  lines.flag("cuda-is-explicit", target.cuda_is_explicit);
  lines.string("driver", target.driver);
  lines.string("driver-cuda", target.driver_cuda.to_string());
  lines.string("channel", target.nightly ? "nightly" : "stable");
  lines.string("marker", target.marker.to_string());
  lines.string("base", locked.base);
  lines.string("environment", locked.stack_marker.to_string());
  for (const SectionName& name : locked.sections.cpu) write_section(lines, name, "cpu");
  for (const SectionName& name : locked.sections.gpu) write_section(lines, name, "gpu");
  for (const auto& [name, reason] : locked.sections.left_out) {
    write_section(lines, name, "left-out");
    lines.string("reason", hide_credentials(reason));
  }
}

template <class Value, class NameOf>
std::vector<const Value*> in_name_order(const std::vector<Value>& values, NameOf name_of) {
  auto order = transformed(values, [](const Value& value) { return &value; });
  std::ranges::sort(order, [&](const Value* a, const Value* b) { return name_of(*a) < name_of(*b); });
  return order;
}

}  // namespace

const LockedPackage* LockedTarget::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(packages, name, {}, &LockedPackage::name);
  return found != packages.end() && found->name == name ? &*found : nullptr;
}

const LockedPackage* LockedTarget::provider(std::string_view name) const {
  if (const LockedPackage* package = find(name)) return package;
  for (const LockedPackage& package : packages) {
    if (contains(package.stands_in_for, name)) return &package;
  }
  return nullptr;
}

std::vector<const LockedTarget*> Lock::targets_of_stack(const Marker& stack_marker) const {
  std::vector<const LockedTarget*> sharing;
  for (const LockedTarget& locked : targets) {
    if (locked.stack_marker == stack_marker) sharing.push_back(&locked);
  }
  return sharing;
}

const LockedTarget* find_locked_target(const std::optional<Lock>& lock, std::string_view name) {
  if (!lock) return nullptr;
  for (const LockedTarget& locked : lock->targets) {
    if (locked.target.name == name) return &locked;
  }
  return nullptr;
}

std::string format_lock(const Lock& lock, const fs::path& root) {
  LockLines lines;
  lines.line("# Written by `gpustack lock` from gpu-stack.toml. Commit it, and do not edit it.");
  lines.raw("version", std::to_string(lock.version));
  lines.string("inputs", lock.inputs);
  lines.string("entries", lock.entries);
  const auto target_name = [](const LockedTarget& locked) { return std::string_view(locked.target.name); };
  const auto package_name = [](const LockedPackage& package) { return std::string_view(package.name); };
  for (const LockedTarget* target : in_name_order(lock.targets, target_name)) {
    write_locked_target(lines, *target);
    for (const LockedPackage* package : in_name_order(target->packages, package_name)) {
      write_locked_package(lines, *package, root);
    }
  }
  return lines.take();
}

}  // namespace gpustack
