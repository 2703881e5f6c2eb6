#include "system/process/uv.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "system/cache.h"
#include "system/files.h"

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
std::string remembered_answer(const std::string& uv, std::string_view question,
                              const std::function<std::string()>& ask) {
  struct stat status {};
  ::stat(uv.c_str(), &status);
  const std::string key = fmt::format("{} {} {} {}.{}", question, uv, status.st_size, status.st_mtim.tv_sec,
                                      status.st_mtim.tv_nsec);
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
  remembered_answer(uv, fmt::format("at least {}", oldest_uv), [&] {
    const ProcessResult result = run_process({.arguments = {uv, "--version"}});
    const std::vector<std::string_view> words = split(trim(result.output), ' ');
    if (result.status != 0 || words.size() < 2 || words[0] != "uv") {
      throw Error(fmt::format("`{} --version` does not answer as uv does: {}", uv,
                              trim(result.errors.empty() ? result.output : result.errors)));
    }
    if (uv_release(words[1]) < uv_release(oldest_uv)) {
      throw Error(
          fmt::format("uv {} ({}) is too old: gpustack needs uv {} or newer", words[1], uv, oldest_uv),
          {"run `uv self update`, or set GPU_STACK_UV to a newer one"});
    }
    return std::string(words[1]);
  });
}

std::string ask_for_builtin_index(bool offline) {
  Process compile =
      uv_process({"pip", "compile", "--emit-index-url", "--no-config", "--no-cache", "--no-header", "-"});
  if (offline) compile.arguments.emplace_back("--offline");
  // Away from any project's environment, which may be broken.
  compile.directory = "/";
  for (const char* name :
       {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS",
        "UV_CONFIG_FILE", "UV_CONSTRAINT", "UV_BUILD_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE"}) {
    compile.variables[name] = std::nullopt;
  }
  const ProcessResult result = run_process(compile);
  const std::vector<std::string_view> words = split(trim(result.output), ' ');
  if (words.size() == 2 && words[0] == "--index-url") return std::string(words[1]);
  throw Error(fmt::format("uv did not name its default index: {}", split(trim(result.errors), '\n').back()),
              {"uv needs a Python to answer: install one, or name the index with `pypi = \"URL\"` under "
               "[indexes] in gpu-stack.toml"});
}

}  // namespace

Process uv_process(std::vector<std::string> arguments) {
  const std::string uv = find_uv();
  require_recent_uv(uv);
  arguments.insert(arguments.begin(), uv);
  Process process = {.arguments = std::move(arguments)};
  for (const char* name :
       {"VIRTUAL_ENV", "CONDA_PREFIX", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT",
        "UV_PROJECT_ENVIRONMENT", "UV_NO_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY", "UV_ISOLATED",
        "UV_FROZEN", "UV_LOCKED", "UV_NO_SYNC", "UV_TORCH_BACKEND"}) {
    process.variables[name] = std::nullopt;
  }
  return process;
}

std::string uv_builtin_index(bool offline) {
  return remembered_answer(find_uv(), "index", [&] { return ask_for_builtin_index(offline); });
}

}  // namespace gpustack
