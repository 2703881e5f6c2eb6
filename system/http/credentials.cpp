#include "system/http/credentials.h"

#include "base/text.h"
#include "base/url.h"

namespace gpustack {
namespace {

Login login_in(std::string_view url) {
  const std::string_view written = url_credentials(url);
  const std::size_t colon = written.find(':');
  return {percent_decode(written.substr(0, colon)),
          colon == std::string_view::npos ? "" : percent_decode(written.substr(colon + 1))};
}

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

}  // namespace

std::string url_host(std::string_view url) {
  std::string host = url_origin(url);
  host.erase(0, host.rfind('/') + 1);
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

Credentials::Credentials(std::vector<std::string> authenticated_urls, std::string_view netrc)
    : authenticated_urls_(std::move(authenticated_urls)) {
  while (!netrc.empty()) {
    const std::string word = take_netrc_word(netrc);
    if (word.starts_with('#')) {
      skip_past(netrc, "\n");
    } else if (word == "macdef") {
      skip_past(netrc, "\n\n");
    } else if (word == "machine" || word == "default") {
      machines_.push_back({.host = word == "machine" ? lower(take_netrc_word(netrc)) : ""});
    } else if (!machines_.empty()) {
      const std::string value = take_netrc_word(netrc);
      if (word == "login" || word == "user") machines_.back().login.user = value;
      if (word == "password") machines_.back().login.password = value;
    }
  }
}

void Credentials::add_link(std::string_view url) { links_[without_credentials(url)] = login_in(url); }

std::optional<Login> index_login(const std::vector<std::string>& authenticated_urls, std::string_view url) {
  std::optional<Login> best;
  std::ptrdiff_t longest = -1;
  // With the slash, an index's own address is nearer to it than to a sibling with a longer name.
  const std::string folder = std::string(url) + '/';
  for (const std::string& index : authenticated_urls) {
    if (url_credentials(index).empty() || url_origin(index) != url_origin(url)) continue;
    const std::string bare = without_credentials(index) + '/';
    const std::ptrdiff_t shared =
        std::mismatch(bare.begin(), bare.end(), folder.begin(), folder.end()).first - bare.begin();
    if (shared > longest) {
      longest = shared;
      best = login_in(index);
    }
  }
  return best;
}

std::string with_index_login(const std::vector<std::string>& authenticated_urls, const std::string& url) {
  const std::optional<Login> login = index_login(authenticated_urls, url);
  return login ? with_login(url, *login) : url;
}

std::string with_login(std::string url, const Login& login) {
  const std::string password = login.password.empty() ? "" : ":" + percent_encode(login.password);
  return url.insert(url.find("://") + 3, percent_encode(login.user) + password + "@");
}

LoginVariables::LoginVariables(std::string_view index_name) {
  std::string prefix = "UV_INDEX_";
  for (const unsigned char letter : index_name)
    prefix += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  user = prefix + "_USERNAME";
  password = prefix + "_PASSWORD";
}

std::optional<Login> Credentials::login_for(std::string_view url, std::string_view first_url) const {
  if (!url_credentials(url).empty()) return login_in(url);
  const bool same_origin = url_origin(url) == url_origin(first_url);
  if (same_origin && !url_credentials(first_url).empty()) return login_in(first_url);
  const auto link = links_.find(
      first_url.substr(0, first_url.ends_with(".metadata") ? first_url.rfind('.') : first_url.size()));
  if (same_origin && link != links_.end()) return link->second;
  if (auto login = index_login(authenticated_urls_, url)) return login;
  // netrc knows hosts, not origins, so a redirect to another port or out of TLS must not earn the login.
  const std::string host = url_host(url);
  const bool into_tls =
      url.starts_with("https:") && (first_url.starts_with("http:") || host != url_host(first_url));
  if (!same_origin && !into_tls) return std::nullopt;
  for (const Machine& machine : machines_) {
    if (machine.host == host) return machine.login;
  }
  for (const Machine& machine : machines_) {
    if (machine.host.empty() && same_origin) return machine.login;
  }
  return std::nullopt;
}

}  // namespace gpustack
