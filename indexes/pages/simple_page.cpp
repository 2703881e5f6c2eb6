#include "indexes/pages/simple_page.h"

#include "base/dates.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/pages/page_fields.h"
#include "specs/ascii.h"
#include "specs/excerpt.h"

namespace gpustack {
namespace {

bool is_printable_ascii(std::string_view text) {
  // No early exit, so that the compiler can use vectors.
  unsigned char odd = 0;
  for (const char letter : text)
    odd |= static_cast<unsigned char>(static_cast<unsigned char>(letter - '!') > '~' - '!');
  return odd == 0;
}

}  // namespace

std::string file_address(const PageText& page, std::string_view base, std::string_view link) {
  link = trim(without_fragment(link));
  std::string url = is_web_url(link) ? std::string(link) : resolve_url(base, link);
  if (!is_printable_ascii(url)) url = percent_encode(url, "%/:?=&@+,;!$'()*[]");
  const bool allowed = is_web_url(url) || (url.starts_with("file:") && page.url.starts_with("file:"));
  if (!allowed || link.empty()) url.clear();
  const bool is_plain = url.find('@') == std::string::npos && url.find('?') == std::string::npos;
  if (is_plain || without_secrets(url) == url) return url;
  if (page.links_with_logins != nullptr) page.links_with_logins->push_back(url);
  return without_secrets(url);
}

void require_moderate_listing(std::size_t file_count, std::string_view base) {
  constexpr std::size_t most_files = 250'000;
  const std::size_t limit = std::min(most_files, page_size_limit / (base.size() + 1));
  if (file_count > limit) throw Error(fmt::format("it lists more than the limit of {} files", limit));
}

std::string digest_or_nothing(std::string_view hex) {
  if (hex.size() != 64) return {};
  std::string digest(hex);
  unsigned char odd = 0;
  for (char& letter : digest) {
    letter = ascii_lower(letter);
    odd |= static_cast<unsigned char>(static_cast<unsigned char>(letter - '0') > 9) &
           static_cast<unsigned char>(static_cast<unsigned char>(letter - 'a') > 5);
  }
  if (odd != 0) digest.clear();
  return digest;
}

std::string named_digest(std::string_view text) {
  for (std::string_view parameter : split(text, '&')) {
    if (take_prefix(parameter, "sha256=")) return digest_or_nothing(parameter);
  }
  return {};
}

std::string other_digest(std::string_view text) {
  const bool is_known = (text.starts_with("sha384=") && text.size() == 7 + 96) ||
                        (text.starts_with("sha512=") && text.size() == 7 + 128);
  return is_known ? lower(text) : "";
}

std::int64_t parse_upload_time(std::string_view text) {
  const std::optional<IsoDate> date = parse_iso_date(text);
  return date && date->has_time ? date->moment : 0;
}

void require_known_api(std::string_view version) {
  if (parse_number(version.substr(0, version.find('.'))).value_or(1) > 1) {
    throw Error(
        fmt::format("it uses version {} of the simple API, and gpustack knows only 1.x", excerpt(version)));
  }
}

std::vector<PublishedFile> parse_simple_page(const PageText& page) {
  PageText bare = page;
  take_prefix(bare.body, byte_order_mark);
  bare.body = trim(bare.body);
  if (bare.body.empty() && (page.may_be_cut || !page.project.empty())) throw Error("it is empty");
  // Static hosts often get the content type wrong, so the content decides.
  return bare.body.starts_with('{') ? parse_json_page(bare) : parse_html_page(bare);
}

}  // namespace gpustack
