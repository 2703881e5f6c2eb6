#include "project/python_choice.h"

#include "base/text.h"
#include "system/files.h"
#include "system/process/uv.h"

namespace gpustack {
namespace {

constexpr std::string_view python_pin_file = ".python-version";

/// The first request in .python-version, or empty.
std::string pinned_python_request(const fs::path& root) {
  std::string text = read_file_if_present(root / python_pin_file).value_or("");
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
  for (const LockedTarget& locked : lock->targets) {
    if (locked.target.name == name) return locked.target.platform.python;
  }
  return lock->targets.front().target.platform.python;
}

Version discovered_python(const fs::path& root, const std::string& pin, const Specifiers& allowed) {
  const std::string request = pin.empty() ? environment_variable("UV_PYTHON").value_or("") : pin;
  auto python = parse_python(request);
  if (!python) python = python_that_uv_finds(root, request);
  if (python) return allowed_python(*python, allowed, pin.empty() ? "uv" : python_pin_file);
  const std::string wanted = request.empty() ? allowed.to_string() : request;
  throw Error(pin.empty()
                  ? fmt::format("no Python version is named, and uv finds no Python{}{} here",
                                wanted.empty() ? "" : " ", wanted)
                  : fmt::format("{}: `{}` is neither a CPython version nor a Python that uv finds here",
                                python_pin_file, pin),
              {fmt::format("add the target's to {}, as in `python = \"3.12\"`", manifest_file_name)});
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
  if (rest.ends_with(".*") || rest.ends_with(".x")) rest.remove_suffix(2);
  std::string digits(rest);
  if (!contains(digits, '.') && digits.size() > 1) digits.insert(1, ".");

  const auto numbers = MajorMinor::parse(digits);
  const std::size_t count = split(digits, '.').size();
  if (!numbers || numbers->major != 3 || numbers->minor > 99 || count < 2 || count > 3) return std::nullopt;
  return Version::parse(digits);
}

std::optional<Version> python_that_uv_finds(const fs::path& folder, const std::string& request) {
  Process find = uv_process({"python", "find", "--show-version", "--no-python-downloads"});
  if (!request.empty()) find.arguments.insert(find.arguments.end(), {"--", request});
  find.directory = folder;
  const ProcessResult result = run_process(find);
  const auto found = Version::parse(trim(result.output));
  if (result.status != 0 || !found) return std::nullopt;
  return Version::parse(Platform{.python = *found}.python_version().to_string());
}

void choose_pythons(Manifest& manifest, const fs::path& root, const std::optional<Lock>& lock,
                    const Specifiers& requires_python) {
  std::optional<Version> discovered;
  for (ManifestTarget& entry : manifest.targets) {
    Version& python = entry.target.platform.python;
    if (python != Version()) {
      python = allowed_python(python, requires_python, manifest_file_name);
      continue;
    }
    const std::string pin = pinned_python_request(root);
    std::optional<Version> kept = parse_python(pin) ? std::nullopt : locked_python(lock, entry.target.name);
    if (kept) kept = first_allowed_python(*kept, requires_python);
    if (!kept && !discovered) discovered = discovered_python(root, pin, requires_python);
    python = kept ? *kept : *discovered;
  }
}

}  // namespace gpustack
