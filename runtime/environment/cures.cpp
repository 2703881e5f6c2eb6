#include "runtime/environment/cures.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "platforms/frameworks.h"
#include "runtime/environment/installed_packages.h"

namespace gpustack {
namespace {

std::string in_backticks(std::vector<std::string> command, const std::vector<std::string>& more = {}) {
  append(command, more);
  return "`" + shell_words(command) + "`";
}

/// The same build again.
std::string exact_requirement(const Distribution& distribution) {
  const std::string url = direct_url(distribution);
  return url.ends_with(".whl") ? without_secrets(url)
                               : distribution.name + "==" + distribution.version.to_string();
}

std::string where_from(const Distribution& distribution) {
  const bool is_labelled = !distribution.version.local().empty() && direct_url(distribution).empty();
  return is_labelled ? ", with the `--index` that it came from" : "";
}

}  // namespace

Cures::Cures(const PythonEnvironment& environment, Owner owner) : python_(environment.python), owner_(owner) {
  for (const Distribution& distribution : environment.distributions) {
    if (environment.is_of_base(*environment.find(distribution.name))) of_base_.insert(distribution.name);
  }
  const Distribution* numpy = environment.find("numpy");
  if (numpy != nullptr)
    numpy_ = MajorMinor::parse(numpy->version.to_string()).value_or(MajorMinor{}).to_string();
}

std::string Cures::mend_base(const std::string& package) {
  std::string cure = fmt::format(
      "{} is the base's, which gpustack never changes: mend it there and record it again", package);
  if (package != torch_name())
    cure += fmt::format(", or add `base-replace = {}` to gpu-stack.toml and run `gpustack sync`",
                        toml_strings({package}));
  return cure;
}

std::string Cures::edit(const std::string& change, const std::string& package) const {
  if (of_base_.contains(package)) return mend_base(package);
  if (owner_ == Owner::no_project) {
    return fmt::format("in a new folder, {} and `gpustack sync` make an environment that fits this machine",
                       in_backticks({"gpustack", "init", package}));
  }
  return fmt::format("in gpu-stack.toml, {}, and run `gpustack sync`{}", change,
                     syncs() ? "" : "; then use the project's environment instead of this one");
}

std::string Cures::list(const std::string& package) const {
  return edit(fmt::format("list `{}` under `frameworks`", package), package);
}

std::string Cures::describe_machine(const std::string& package) const {
  if (!machine_) return edit("describe this machine as `gpustack init --dry-run` does", package);
  const Hardware& hardware = machine_->hardware;
  std::vector<std::string> lines;
  for (const auto& [key, value] : manifest_settings(hardware, hardware.is_tegra ? "" : machine_->driver))
    lines.push_back(fmt::format("`{} = {}`", key, double_quoted(value)));
  return edit(fmt::format("give this machine's target {}, list `{}` under `frameworks`", list_in_words(lines),
                          package),
              package);
}

std::string Cures::allow_cpu(const std::string& package) const {
  return owner_ == Owner::no_project
             ? fmt::format("or accept it with `--allow-cpu {}`", package)
             : fmt::format("or accept it with `allow-cpu = {}` in gpu-stack.toml", toml_strings({package}));
}

std::string Cures::reinstall(const Distribution& distribution) const {
  if (of_base_.contains(distribution.name)) return mend_base(distribution.name);
  if (syncs()) return fmt::format("run {}, then `gpustack sync`", pip("uninstall", {distribution.name}));
  return "run " + pip("install", {"--reinstall", "--no-deps", exact_requirement(distribution)}) +
         where_from(distribution);
}

std::string Cures::keep_one(const Distribution& kept, const Distribution& other) const {
  if (of_base_.contains(kept.name)) return mend_base(kept.name);
  return fmt::format("run {}, then {}", pip("uninstall", {kept.name, other.name}),
                     syncs() ? "`gpustack sync`"
                             : pip("install", {"--no-deps", exact_requirement(kept)}) + where_from(kept));
}

std::string Cures::install(const std::vector<std::string>& requirements) const {
  return fmt::format("{}, then {}", pip("install", requirements), link_libraries());
}

std::string Cures::link_libraries() const { return check({"--link-libraries", "--quick"}); }

std::string Cures::check(const std::vector<std::string>& words) const {
  std::vector<std::string> command{"gpustack", "check"};
  if (!syncs()) append(command, {"--python", python_});
  return in_backticks(command, words);
}

std::string Cures::pip(const std::string& verb, const std::vector<std::string>& words) const {
  return in_backticks({"uv", "pip", verb, "--python", python_}, words);
}

std::string Cures::fill_in(std::string cure, const Distribution& distribution) const {
  cure = replace_all(cure, "{list}", list(distribution.name));
  cure = replace_all(cure, "{machine}", describe_machine(distribution.name));
  cure = replace_all(cure, "{libraries}", syncs() ? "run `gpustack sync`" : "then run " + link_libraries());
  const std::string older = "numpy<" + numpy_;
  cure = replace_all(
      cure, "{older-numpy}",
      "run " + (syncs() ? in_backticks({"uv", "add", "--frozen", older}) + ", then `gpustack sync`"
                        : pip("install", {older})));
  return replace_all(cure, "{reinstall}", reinstall(distribution));
}

}  // namespace gpustack
