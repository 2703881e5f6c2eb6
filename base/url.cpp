#include "base/url.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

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
    const std::size_t end = std::min(text.find_first_of("/ \t\r\n\"`", at + 3), text.size());
    result += text.substr(0, start);
    result += without_credentials(text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return result.append(text);
}

}  // namespace gpustack
