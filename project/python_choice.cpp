#include "project/python_choice.h"

#include <array>

#include "base/text.h"
#include "project/pyproject/workspace.h"
#include "specs/ascii.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

struct PythonRequest {
  /// In uv's words. Empty for any Python.
  std::string text;
  std::string named_by;
};

std::string first_request_in(std::string text) {
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (text.starts_with(mark)) text.erase(0, mark.size());
  }
  // PowerShell writes UTF-16, in which ASCII is every other byte.
  std::erase(text, '\0');
  std::replace(text.begin(), text.end(), '\r', '\n');
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view request = trim(line.substr(0, line.find('#')));
    if (!request.empty()) return std::string(request);
  }
  return {};
}

/// Even an empty file counts, as it hides those that uv would read next.
std::optional<PythonRequest> pin_in(const fs::path& folder, const fs::path& root) {
  if (variable_is_on("UV_NO_CONFIG")) return std::nullopt;
  for (const char* name : {".python-version", ".python-versions"}) {
    std::error_code absent;
    if (!fs::is_regular_file(folder / name, absent)) continue;
    return PythonRequest{first_request_in(read_file(folder / name)),
                         folder == root ? name : (folder / name).string()};
  }
  return std::nullopt;
}

/// "3.12" stands for any 3.12.x, so it becomes the first of them that is allowed.
std::optional<Version> first_allowed_python(const Version& python, const Specifiers& allowed) {
  constexpr int last_patch = 40;
  if (allowed.contains(python)) return python;
  for (int patch = 1; python.release().size() == 2 && patch <= last_patch; ++patch) {
    auto candidate = Version::parse(fmt::format("{}.{}", python.to_string(), patch));
    if (candidate && allowed.contains(*candidate)) return candidate;
  }
  return std::nullopt;
}

Version allowed_python(const Version& python, const Specifiers& allowed, std::string_view named_by) {
  if (const auto first = first_allowed_python(python, allowed)) return *first;
  throw Error(
      fmt::format("{} gives Python {}, but pyproject.toml has requires-python = \"{}\"", named_by,
                  python.to_string(), allowed.to_string()),
      {fmt::format("write a `python` that it allows in {}, or change requires-python", manifest_file_name)});
}

std::optional<Version> locked_python(const std::optional<Lock>& lock, const std::string& name) {
  if (!lock || lock->targets.empty()) return std::nullopt;
  if (const LockedTarget* locked = find_locked_target(lock, name)) return locked->target.platform.python;
  return lock->targets.front().target.platform.python;
}

/// What this machine asks for, outside the project's files.
PythonRequest request_of_machine(const fs::path& root, const Specifiers& allowed) {
  if (const auto request = environment_variable("UV_PYTHON")) return {*request, "UV_PYTHON"};
  // uv looks no higher than a project's root.
  for (fs::path folder = root;; folder = folder.parent_path()) {
    if (auto pin = pin_in(folder, root)) return *pin;
    if (fs::exists(folder / pyproject_file_name) || !folder.has_relative_path()) break;
  }

  const PythonRequest global = pin_in(config_folder() / "uv", root).value_or(PythonRequest());
  // uv passes over a global pin that the project does not allow.
  const auto python = parse_python(global.text);
  return python && !allowed.contains(*python) ? PythonRequest() : global;
}

Version requested_python(const fs::path& root, const PythonRequest& request, const Specifiers& allowed) {
  require_standard_python(request.text, request.named_by);
  auto python = parse_python(request.text);
  if (!python) python = python_that_uv_finds(root, request.text);
  if (python) return allowed_python(*python, allowed, request.text.empty() ? "uv" : request.named_by);
  throw Error(request.text.empty()
                  ? fmt::format("no Python version is named, and uv finds no Python{}{} here",
                                allowed.empty() ? "" : " ", allowed.to_string())
                  : fmt::format("{}: `{}` is neither a CPython version nor a Python that uv finds here",
                                request.named_by, request.text),
              {fmt::format("add the target's to {}, as in `python = \"3.12\"`", manifest_file_name)});
}

/// Empty for standard CPython.
std::string_view special_kind_of(std::string_view request) {
  for (const auto& [name, tag, kind] : {std::array<std::string_view, 3>{"pypy", "pp", "PyPy"},
                                        {"graalpy", "gp", "GraalPy"},
                                        {"pyodide", "pyodide", "Pyodide"}}) {
    if (request.starts_with(name) ||
        (request.starts_with(tag) &&
         (request == tag || request[tag.size()] == '@' || is_ascii_digit(request[tag.size()]))))
      return kind;
  }
  // The variant follows the version: 3.13t, 3.13+debug, cpython-3.13.1+freethreaded-linux-x86_64-gnu.
  request.remove_prefix(std::min(request.find('3'), request.size()));
  request = request.substr(0, request.find('-'));
  const std::string_view variant = request.substr(request.find_last_of("0123456789") + 1);
  if (variant == "t" || variant == "td" || variant.starts_with("+freethreaded"))
    return "free-threaded CPython";
  if (variant == "d" || variant.ends_with("+debug")) return "a debug build of CPython";
  return {};
}

}  // namespace

std::optional<Version> parse_python(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  for (const std::string_view prefix : {"cpython", "python", "cp", "py", "@", "-", " ", "=="}) {
    if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
  }
  // uv's full names go on with a platform: cpython-3.12.4-linux-aarch64-gnu.
  if (lowered.starts_with("cpython-")) rest = rest.substr(0, rest.find('-'));
  if (rest.ends_with("+gil")) rest.remove_suffix(4);
  if (rest.ends_with(".*") || rest.ends_with(".x")) rest.remove_suffix(2);
  std::string digits(rest);
  if (!contains(digits, '.') && digits.size() > 1) digits.insert(1, ".");

  const auto numbers = MajorMinor::parse(digits);
  const std::size_t count = split(digits, '.').size();
  if (!numbers || numbers->major != 3 || numbers->minor > 99 || count < 2 || count > 3) return std::nullopt;
  return Version::parse(digits);
}

void require_standard_python(std::string_view request, std::string_view named_by) {
  fs::path program = trim(request);
  if (program.has_parent_path()) {
    std::error_code absent;
    if (fs::is_directory(program, absent)) program /= "bin/python";
    program = fs::canonical(program, absent).filename();
  }
  const std::string_view kind = special_kind_of(lower(program.string()));
  if (kind.empty()) return;
  throw Error(fmt::format("{}: `{}` is {}, and gpustack chooses wheels for standard CPython alone", named_by,
                          request, kind),
              {"name a standard version, such as 3.13"});
}

fs::path follow_venv_redirect(const fs::path& venv) {
  std::error_code absent;
  if (!fs::is_regular_file(venv, absent)) return venv;
  std::string line = with_unix_line_ends(read_file(venv));
  if (line.ends_with('\n')) line.pop_back();
  const fs::path target = fs::canonical(venv).parent_path() / line;
  // Left to uv, which replaces a file that led into its cache, and says what is wrong with any other.
  return fs::exists(target / "pyvenv.cfg", absent) ? fs::canonical(target) : venv;
}

std::optional<Version> python_that_uv_finds(const fs::path& folder, const std::string& request) {
  Process find = uv_on_project({}, {"python", "find", "--show-version", "--no-python-downloads"});
  if (!request.empty()) find.arguments.insert(find.arguments.end(), {"--", request});
  find.directory = folder;
  const ProcessResult result = run_process(find);
  const auto found = Version::parse(trim(result.output));
  if (result.status != 0 || !found) return std::nullopt;
  return Version::parse(series_of(*found).to_string());
}

std::optional<Version> pinned_python(const fs::path& root) {
  return parse_python(pin_in(root, root).value_or(PythonRequest()).text);
}

void choose_pythons(Manifest& manifest, const fs::path& root, const std::optional<Lock>& lock,
                    const Specifiers& requires_python) {
  std::optional<Version> discovered;
  for (ManifestTarget& entry : manifest.targets) {
    Version& python = entry.target.platform.python;
    if (python != Version()) {
      python =
          allowed_python(python, requires_python, entry.target.base ? entry.base_file : manifest_file_name);
      continue;
    }
    const PythonRequest pin = pin_in(root, root).value_or(PythonRequest());
    require_standard_python(pin.text, pin.named_by);
    std::optional<Version> kept =
        parse_python(pin.text) ? std::nullopt : locked_python(lock, entry.target.name);
    if (kept) kept = first_allowed_python(*kept, requires_python);
    if (!kept && !discovered)
      discovered = requested_python(root, pin.text.empty() ? request_of_machine(root, requires_python) : pin,
                                    requires_python);
    python = kept ? *kept : *discovered;
  }
}

}  // namespace gpustack
