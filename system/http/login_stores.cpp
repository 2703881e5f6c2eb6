#include "system/http/login_stores.h"

#include <unistd.h>

#include <map>

#include "base/text.h"
#include "base/toml/value.h"
#include "base/url.h"
#include "system/files.h"
#include "system/process/process.h"

namespace gpustack {
namespace {

void skip_past(std::string_view& text, std::string_view end) {
  const std::size_t at = text.find(end);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
}

/// Words end at white space, unless they are in double quotes. A backslash escapes the next character.
std::string take_netrc_word(std::string_view& text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  const bool quoted = text.starts_with('"');
  std::string word;
  std::size_t at = quoted ? 1 : 0;
  for (; at < text.size() && (quoted ? text[at] != '"' : !contains(spaces, text[at])); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    word += text[at];
  }
  text.remove_prefix(std::min(quoted ? at + 1 : at, text.size()));
  return word;
}

/// A store that cannot be read is passed over, as uv does.
std::string text_if_readable(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) && ::access(path.c_str(), R_OK) == 0 ? read_file(path) : "";
}

TomlValue read_uv_store() {
  const fs::path data =
      environment_variable("XDG_DATA_HOME").value_or(home_folder().value_or("/") / ".local/share");
  const fs::path file =
      fs::path(environment_variable("UV_CREDENTIALS_DIR").value_or(data / "uv/credentials")) /
      "credentials.toml";
  try {
    return parse_toml(text_if_readable(file), file.string());
  } catch (const Error&) {
    // The parser would quote the line, which may hold a password.
    throw Error(fmt::format("{} is not valid TOML", file.string()),
                {"delete it, and run `uv auth login` again"});
  }
}

}  // namespace

std::optional<Login> find_in_netrc(std::string_view netrc, std::string_view url, const std::string& user,
                                   NetrcEntries entries) {
  // By host. That of `default` is empty.
  std::map<std::string, Login> machines;
  Login* current = nullptr;
  while (!netrc.empty()) {
    const std::string word = take_netrc_word(netrc);
    if (word.starts_with('#')) {
      skip_past(netrc, "\n");
    } else if (word == "macdef") {
      skip_past(netrc, "\n\n");
    } else if (word == "machine" || word == "default") {
      current = &(machines[word == "machine" ? lower(take_netrc_word(netrc)) : ""] = {});
    } else if (current != nullptr) {
      const std::string value = take_netrc_word(netrc);
      if (word == "login" || word == "user") current->user = value;
      if (word == "password") current->password = value;
    }
  }
  auto found = machines.find(url_host(url));
  if (found == machines.end() && entries == NetrcEntries::default_too) found = machines.find("");
  if (found == machines.end() || (!user.empty() && found->second.user != user)) return std::nullopt;
  return found->second;
}

std::string read_netrc() {
  return text_if_readable(environment_variable("NETRC").value_or(home_folder().value_or("/") / ".netrc"));
}

std::optional<Login> find_in_uv_store(std::string_view url, const std::string& user) {
  const TomlValue store = read_uv_store();
  std::optional<Login> best;
  std::size_t longest = 0;
  for (const TomlValue& entry : store.children_at("credential")) {
    const std::string service = url_prefix(entry.string_or("service")) + '/';
    const bool is_bearer = entry.string_or("scheme") == "bearer";
    const Login login{entry.string_or("username"), entry.string_or(is_bearer ? "token" : "password"),
                      is_bearer};
    if (!(url_prefix(url) + '/').starts_with(service) || service.size() < longest ||
        (!user.empty() && login.user != user))
      continue;
    // uv does not choose between two users.
    best = service.size() > longest ? std::optional(login) : std::nullopt;
    longest = service.size();
  }
  return best;
}

std::optional<Login> find_in_keyring(const std::string& url, const std::string& user) {
  if (!find_program("keyring")) return std::nullopt;
  const std::string origin = url_origin(url);
  std::vector<std::string> services = {url, origin.substr(origin.rfind('/') + 1)};
  if (!url.starts_with("https:")) services.push_back(origin);
  for (const std::string& service : services) {
    Process keyring{.arguments = {"keyring", "get", service}};
    append(keyring.arguments, user.empty() ? std::vector<std::string>{"--mode", "creds"} : std::vector{user});
    const ProcessResult result = run_process(keyring);
    const std::string answer =
        with_unix_line_ends(user.empty() ? result.output : user + '\n' + result.output);
    const std::vector<std::string_view> lines = split(answer, '\n');
    if (result.status == 0 && lines.size() > 1) return Login{std::string(lines[0]), std::string(lines[1])};
  }
  return std::nullopt;
}

std::optional<Login> find_hugging_face_token(std::string_view url) {
  const std::optional<std::string> token = environment_variable("HF_TOKEN");
  if (!token || environment_variable("UV_NO_HF_TOKEN") || url_origin(url) != "https://huggingface.co")
    return std::nullopt;
  return Login{.password = *token, .is_bearer = true};
}

}  // namespace gpustack
