#include "base/url.h"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// Each part keeps its delimiter, so that they concatenate to the whole.
struct UrlParts {
  std::string_view scheme;
  std::string_view authority;
  std::string_view path;
  std::string_view query;
  std::string_view fragment;
};

UrlParts split_url(std::string_view url) {
  const auto take = [&](std::size_t length) {
    const std::string_view part = url.substr(0, length);
    url.remove_prefix(part.size());
    return part;
  };
  UrlParts parts;
  const std::size_t colon = url.find_first_of(":/?#");
  if (colon != std::string_view::npos && colon > 0 && url[colon] == ':') parts.scheme = take(colon + 1);
  if (url.starts_with("//")) parts.authority = take(url.find_first_of("/?#", 2));
  parts.path = take(std::min(url.find('?'), url.find('#')));
  parts.query = take(url.find('#'));
  parts.fragment = url;
  return parts;
}

std::string without_dot_segments(std::string_view path) {
  if (path.find("/.") == std::string_view::npos) return std::string(path);
  std::vector<std::string> kept;
  const std::vector<std::string_view> segments = split(path, '/');
  for (const std::string_view segment : segments) {
    if (segment == ".." && kept.size() > 1) kept.pop_back();
    if (segment != "." && segment != "..") kept.emplace_back(segment);
  }
  if (segments.back() == "." || segments.back() == "..") kept.emplace_back();
  return join(kept, "/");
}

bool is_secret_parameter(std::string_view parameter) {
  const std::string name = lower(parameter.substr(0, parameter.find('=')));
  return std::ranges::any_of(
      std::array{"token", "key", "sig", "signature", "secret", "password", "auth", "credential"},
      [&](std::string_view word) { return name.ends_with(word); });
}

/// The parameters of a query that are secret, or those that are not.
std::string parameters_of(std::string_view query, bool are_secret) {
  std::vector<std::string> chosen;
  for (const std::string_view parameter : split(query.substr(query.empty() ? 0 : 1), '&')) {
    if (is_secret_parameter(parameter) == are_secret) chosen.emplace_back(parameter);
  }
  return join(chosen, "&");
}

/// What would be the port is no number, and an `@` follows.
bool has_unescaped_login(std::string_view url) {
  const UrlParts parts = split_url(url);
  const std::size_t colon = parts.authority.rfind(':');
  return colon != std::string_view::npos && !contains(parts.authority, '@') &&
         !contains(parts.authority, '[') && !parse_number(parts.authority.substr(colon + 1)) &&
         contains(url, '@');
}

}  // namespace

std::string resolve_url(std::string_view base, std::string_view reference) {
  UrlParts target = split_url(reference);
  std::string path(target.path);
  if (target.scheme.empty()) {
    const UrlParts from = split_url(base);
    target.scheme = from.scheme;
    if (target.authority.empty()) {
      target.authority = from.authority;
      if (path.empty()) {
        path = from.path;
        if (target.query.empty()) target.query = from.query;
      } else if (!path.starts_with('/')) {
        path.insert(0, from.path.empty() ? "/" : from.path.substr(0, from.path.rfind('/') + 1));
      }
    }
  }
  return fmt::format("{}{}{}{}{}", target.scheme, target.authority, without_dot_segments(path), target.query,
                     target.fragment);
}

bool is_web_url(std::string_view url) { return url.starts_with("http://") || url.starts_with("https://"); }

std::string percent_decode(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      result += static_cast<char>(byte);
      at += 2;
    } else {
      result += text[at];
    }
  }
  return result;
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || contains(std::string_view("-._~"), letter) || contains(keep, letter)) {
      result += letter;
    } else {
      result += fmt::format("%{:02X}", byte);
    }
  }
  return result;
}

std::string url_origin(std::string_view url) {
  const UrlParts parts = split_url(url);
  std::string origin =
      lower(without_credentials(url.substr(0, parts.scheme.size() + parts.authority.size())));
  const std::string_view default_port = origin.starts_with("https:") ? ":443" : ":80";
  if (origin.ends_with(default_port)) origin.resize(origin.size() - default_port.size());
  return origin;
}

std::string url_host(std::string_view url) {
  std::string host = url_origin(url);
  host.erase(0, host.rfind('/') + 1);
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

std::string url_file_name(std::string_view url) {
  const std::string_view path = split_url(url).path;
  return percent_decode(path.substr(path.rfind('/') + 1));
}

std::string_view url_credentials(std::string_view url) {
  const std::string_view authority = split_url(url).authority;
  const std::size_t at = authority.rfind('@');
  return at == std::string_view::npos ? std::string_view() : authority.substr(2, at - 2);
}

std::string without_credentials(std::string_view url) {
  const std::string_view credentials = url_credentials(url);
  std::string result(url);
  // The user name of an SSH address, as in git@host, is no secret and the address needs it.
  const bool ssh_user = split_url(url).scheme.ends_with("ssh:") && !contains(credentials, ':');
  if (!credentials.empty() && !ssh_user) {
    result.erase(static_cast<std::size_t>(credentials.data() - url.data()), credentials.size() + 1);
  }
  return result;
}

std::string url_secret_parameters(std::string_view url) {
  return contains(url, '?') ? parameters_of(split_url(url).query, /*are_secret=*/true) : "";
}

std::string without_secrets(std::string_view url) {
  if (url_secret_parameters(url).empty()) return without_credentials(url);
  const UrlParts parts = split_url(url);
  return with_parameters(without_credentials(url.substr(0, url.find('?'))) + std::string(parts.fragment),
                         parameters_of(parts.query, /*are_secret=*/false));
}

std::string with_parameters(std::string_view url, std::string_view parameters) {
  if (parameters.empty()) return std::string(url);
  const UrlParts parts = split_url(url);
  return fmt::format("{}{}{}{}", without_fragment(url), parts.query.empty() ? '?' : '&', parameters,
                     parts.fragment);
}

std::string with_path_suffix(std::string_view url, std::string_view suffix) {
  return std::string(url).insert(std::min(url.find_first_of("?#"), url.size()), suffix);
}

std::string url_prefix(std::string_view url) {
  const std::string_view path = split_url(url).path;
  return url_origin(url).append(path.substr(0, path.find_last_not_of('/') + 1));
}

void require_escaped_login(std::string_view url) {
  if (!has_unescaped_login(url)) return;
  throw Error(
      fmt::format("the login for {} has a character that must be percent-encoded", hide_credentials(url)),
      {"write `/` as %2F, `?` as %3F and `#` as %23"});
}

std::string_view without_fragment(std::string_view url) { return url.substr(0, url.find('#')); }

std::string fragment_field(std::string_view url, std::string_view key) {
  for (const std::string_view part :
       split(url.substr(std::min(url.size(), without_fragment(url).size() + 1)), '&')) {
    if (part.starts_with(key) && part.substr(key.size()).starts_with('='))
      return percent_decode(part.substr(key.size() + 1));
  }
  return {};
}

std::string hide_credentials(std::string_view text) {
  std::string result;
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    const std::size_t start = at >= 3 ? at - 3 : 0;
    std::size_t end = std::min(text.find_first_of(" \t\r\n\"`\\", at + 3), text.size());
    // Several URLs may stand in one word, and the punctuation of a sentence after the last.
    if (const std::size_t next = text.substr(0, end).find("://", at + 3); next != std::string_view::npos)
      end = std::max(at + 3, text.find_last_not_of("abcdefghijklmnopqrstuvwxyz+", next - 1) + 1);
    while (end > at + 3 && contains(std::string_view(":,;)'"), text[end - 1])) --end;
    const std::string_view url = text.substr(start, end - start);
    const std::size_t scheme = at + 3 - start;
    result += text.substr(0, start);
    result +=
        without_secrets(has_unescaped_login(url) ? std::string(url).erase(scheme, url.rfind('@') + 1 - scheme)
                                                 : std::string(url));
    text.remove_prefix(end);
  }
  return result.append(text);
}

}  // namespace gpustack
