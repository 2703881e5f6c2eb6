#include "system/process/uv.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "system/cache.h"
#include "system/files.h"
#include "system/process/uv_options.h"

namespace gpustack {
namespace {

constexpr std::string_view oldest_uv = "0.12.21";

std::string find_uv() {
  if (const auto chosen = environment_variable("GPU_STACK_UV")) {
    if (const auto found = find_program(*chosen)) return found->string();
    throw Error(fmt::format("GPU_STACK_UV is `{}`, which is not a program", *chosen));
  }
  std::error_code unknown;
  const auto beside = fs::read_symlink("/proc/self/exe", unknown).parent_path() / "uv";
  if (!unknown && find_program(beside.string())) return beside.string();
  if (const auto found = find_program("uv")) return found->string();
  throw Error("cannot find uv",
              {"install it, with `pip install uv` for one, or set GPU_STACK_UV to its path"});
}

/// What `ask` answered for this very binary.
std::string remembered_answer(std::string_view question, const std::function<std::string()>& ask) {
  const std::string key = fmt::format("{} {}", question, uv_identity());
  const Cache cache("uv-1");
  if (auto answer = cache.read(key)) return std::move(*answer);
  std::string answer = ask();
  cache.write(key, answer);
  return answer;
}

std::vector<std::uint64_t> uv_release(std::string_view version) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view part :
       split(version.substr(0, version.find_first_not_of("0123456789.")), '.')) {
    numbers.push_back(parse_number(part).value_or(0));
  }
  return numbers;
}

void require_recent_uv(const std::string& uv) {
  // Only a version that passes is remembered: a launcher script stays the same when uv is updated.
  remembered_answer(fmt::format("at least {}", oldest_uv), [&] {
    const ProcessResult result = run_process({.arguments = {uv, "--version"}});
    const std::vector<std::string_view> words = split(trim(result.output), ' ');
    if (result.status != 0 || words.size() < 2 || words[0] != "uv") {
      throw Error(fmt::format("`{} --version` does not answer as uv does: {}", uv,
                              result.status == 0 ? std::string(trim(result.output)) : result.complaint()));
    }
    if (uv_release(words[1]) < uv_release(oldest_uv)) {
      throw Error(
          fmt::format("uv {} ({}) is too old: gpustack needs uv {} or newer", words[1], uv, oldest_uv),
          {"run `uv self update`, or set GPU_STACK_UV to a newer one"});
    }
    return std::string(words[1]);
  });
}

/// uv sees the variables that reach at least as far as `reach`.
Process uv_process(const UvScope& scope, std::vector<std::string> arguments, UvOption::Reach reach) {
  const std::string uv = find_uv();
  require_recent_uv(uv);
  arguments.insert(arguments.begin(), uv);
  Process process = {.arguments = std::move(arguments), .variables = scope.variables};
  for (const UvOption& option : uv_options()) {
    if (option.reach > reach && option.is_variable() && environment_variable(option.name))
      process.variables[option.name] = std::nullopt;
  }
  return process;
}

std::string ask_for_builtin_index(bool offline) {
  Process compile =
      uv_outside_project({}, {"pip", "compile", "--emit-index-url", "--no-cache", "--no-header", "-"});
  if (offline) compile.arguments.emplace_back("--offline");
  // Away from any project's environment, which may be broken.
  compile.directory = "/";
  for (const UvOption& option : uv_options()) {
    if (option.is_variable() && option.section == "indexes") compile.variables[option.name] = std::nullopt;
  }
  const ProcessResult result = run_process(compile);
  const std::vector<std::string_view> words = split(trim(result.output), ' ');
  if (words.size() == 2 && words[0] == "--index-url") return std::string(words[1]);
  throw Error(fmt::format("uv did not name its default index: {}", split(result.complaint(), '\n').back()),
              {"uv needs a Python to answer: install one, or name the index with `pypi = \"URL\"` under "
               "[indexes] in gpu-stack.toml"});
}

}  // namespace

Process uv_on_project(const UvScope& scope, std::vector<std::string> arguments) {
  Process uv = uv_process(scope, std::move(arguments), UvOption::Reach::project);

  if (scope.root.empty()) return uv;
  // A recipe's tree looks there for its wheel, from another folder and perhaps with another HOME.
  uv.variables["GPU_STACK_CACHE_DIR"] = cache_folder().string();
  // uv stays in this folder, which relative paths in the user's variables start from.
  uv.variables["UV_PROJECT"] = scope.root.string();
  if (!environment_variable("PROJECT_ROOT")) uv.variables["PROJECT_ROOT"] = scope.root.string();
  return uv;
}

Process uv_outside_project(const UvScope& scope, std::vector<std::string> arguments) {
  Process uv = uv_process(scope, std::move(arguments), UvOption::Reach::all);
  uv.file_flag = {"--config-file=", scope.settings};
  return uv;
}

void freeze(Process& uv) {
  uv.arguments.emplace_back("--frozen");
  for (const char* name : {"UV_NO_SOURCES", "UV_NO_SOURCES_PACKAGE"}) uv.variables[name] = std::nullopt;
}

std::optional<std::string> uvs_complaint_of_settings(const std::string& settings) {
  std::optional<std::string> complaint;
  try {
    remembered_answer("accepts " + settings, [&] {
      const ProcessResult result = run_process(uv_outside_project({.settings = settings}, {"cache", "dir"}));
      // Its first line names the file, which is none of the user's.
      if (result.status == 2) complaint = result.errors.substr(result.errors.find('\n') + 1);
      // Only a yes is remembered, as the complaint may quote a login.
      if (result.status != 0) throw Error("uv turned them down");
      return "";
    });
  } catch (const Error&) {
    return complaint;
  }
  return std::nullopt;
}

std::string uv_identity() {
  const std::string uv = find_uv();
  struct stat status {};
  ::stat(uv.c_str(), &status);
  return fmt::format("{} {} {}.{}", uv, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string uv_builtin_index(bool offline) {
  return remembered_answer("index", [&] { return ask_for_builtin_index(offline); });
}

}  // namespace gpustack
