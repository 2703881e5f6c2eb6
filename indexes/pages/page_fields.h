#pragma once

#include "indexes/pages/simple_page.h"

// What the two forms of a page share.

namespace gpustack {

std::vector<PublishedFile> parse_json_page(const PageText& page);
std::vector<PublishedFile> parse_html_page(const PageText& page);

/// The absolute URL, without secrets or a fragment. Empty for one that we must not follow: only a local
/// page may name local files.
std::string file_address(const PageText& page, std::string_view base, std::string_view link);

/// Throws past the limit. Each relative link repeats the base, so a long one lowers the number allowed.
void require_moderate_listing(std::size_t file_count, std::string_view base);

/// In lower case, or empty when the text is no SHA-256 digest.
std::string digest_or_nothing(std::string_view hex);
/// The digest in "sha256=HEX", alone or among other parameters of a fragment.
std::string named_digest(std::string_view text);

/// "sha384=HEX" or "sha512=HEX" in lower case, and empty for any other text.
std::string other_digest(std::string_view text);

/// Seconds since 1970 of "2026-01-21T19:02:02.5Z", or zero.
std::int64_t parse_upload_time(std::string_view text);

/// Throws for a version of the simple API that may mean something else than we think.
void require_known_api(std::string_view version);

}  // namespace gpustack
