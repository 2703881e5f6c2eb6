#pragma once

#include <string>
#include <string_view>

namespace gpustack {

/// RFC 3986: `reference` as a browser would follow it from `base`.
std::string resolve_url(std::string_view base, std::string_view reference);

bool is_web_url(std::string_view url);

std::string percent_decode(std::string_view text);
/// Escapes all but letters, digits, `-._~` and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

/// "https://host:port" in lower case, without credentials or a default port.
std::string url_origin(std::string_view url);
/// In lower case, and without the port.
std::string url_host(std::string_view url);
/// The last segment of the path, decoded.
std::string url_file_name(std::string_view url);
/// The "user:password" part, still encoded, or empty.
std::string_view url_credentials(std::string_view url);
std::string without_credentials(std::string_view url);
/// The parameters of the query that are named like a secret, such as "token=abc", joined by `&`.
std::string url_secret_parameters(std::string_view url);
/// Without its credentials and those parameters.
std::string without_secrets(std::string_view url);
/// Adds "a=1&b=2", if it is not empty, to the query.
std::string with_parameters(std::string_view url, std::string_view parameters);
/// Adds text to the path, ahead of any query.
std::string with_path_suffix(std::string_view url, std::string_view suffix);
/// "https://host:port/path", without a slash at its end. Such prefixes tell what lies below an index.
std::string url_prefix(std::string_view url);
std::string_view without_fragment(std::string_view url);

/// An Error where a `/`, `?` or `#` in a password would make it read as a host and a path. The message
/// leaves the password out.
void require_escaped_login(std::string_view url);

/// The decoded value of `key=` among the parts of the fragment, or empty.
std::string fragment_field(std::string_view url, std::string_view key);
/// Takes the secrets out of every URL in a piece of text.
std::string hide_credentials(std::string_view text);

}  // namespace gpustack
