#pragma once

#include <string>
#include <string_view>

namespace gpustack {

/// RFC 3986: `reference` as a browser would follow it from `base`.
std::string resolve_url(std::string_view base, std::string_view reference);

std::string percent_decode(std::string_view text);
/// Escapes all but letters, digits, `-._~` and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

/// "https://host:port" in lower case, without credentials or a default port.
std::string url_origin(std::string_view url);
/// The last segment of the path, decoded.
std::string url_file_name(std::string_view url);
/// The "user:password" part, still encoded, or empty.
std::string_view url_credentials(std::string_view url);
std::string without_credentials(std::string_view url);
std::string_view without_fragment(std::string_view url);

/// The decoded value of `key=` among the parts of the fragment, or empty.
std::string fragment_field(std::string_view url, std::string_view key);
/// Takes the credentials out of every URL in a piece of text.
std::string hide_credentials(std::string_view text);

}  // namespace gpustack
