#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "indexes/pages/html.h"
#include "indexes/pages/page_fields.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// Nothing for a link to anything but a wheel or a source archive.
std::optional<PublishedFile> file_of_anchor(const HtmlTag& anchor, const PageText& page,
                                            std::string_view base) {
  const std::string link = anchor.attribute("href").value_or("");
  PublishedFile file = {.name = url_file_name(trim(link))};
  if (!file.is_wheel() && !file.name.ends_with(".tar.gz") && !file.name.ends_with(".zip"))
    return std::nullopt;
  file.url = file_address(page, base, link);
  if (file.url.empty()) return std::nullopt;
  if (const std::size_t mark = link.find('#'); mark != std::string::npos) {
    const std::string fragment = percent_decode(trim(link.substr(mark + 1)));
    file.sha256 = named_digest(fragment);
    file.other_digest = other_digest(fragment);
  }
  file.requires_python = anchor.attribute("data-requires-python").value_or("");
  file.yanked = anchor.attribute("data-yanked").has_value();
  file.size = parse_number(anchor.attribute("data-size").value_or("")).value_or(0);
  file.upload_time = parse_upload_time(anchor.attribute("data-upload-time").value_or(""));
  std::optional<std::string> sidecar = anchor.attribute("data-core-metadata");
  if (!sidecar) sidecar = anchor.attribute("data-dist-info-metadata");
  file.has_sidecar = sidecar && *sidecar != "false";
  if (sidecar) file.sidecar_sha256 = named_digest(*sidecar);
  return file;
}

/// What tells an index page from whatever else a server may send with status 200.
class PageSigns {
 public:
  void observe(const HtmlTag& tag) {
    if (words_.size() < 1000) words_ += trim(tag.text_before).substr(0, 1000);
    if (tag.name == "a" || tag.name == "/a") in_anchor_ = tag.name == "a";
    if (tag.name == "html" || tag.name == "body") opened_ = true;
    if (tag.name == "/html" || tag.name == "/body") closed_ = true;
    if (tag.name == "form" || tag.name == "input" || tag.name == "script" || tag.name == "iframe")
      interactive_ = true;
    if (tag.name != "meta") return;
    if (lower(tag.attribute("http-equiv").value_or("")) == "refresh") interactive_ = true;
    if (tag.attribute("name") == "pypi:repository-version") {
      require_known_api(tag.attribute("content").value_or(""));
      declares_api_ = true;
    }
  }

  /// HTML may leave out its closing tags, so their absence counts only when the transfer gives no assurance.
  bool is_cut(const PageText& page, std::string_view rest) const {
    return !closed_ && (in_anchor_ || rest.starts_with('<') || (opened_ && page.may_be_cut));
  }

  /// For a page that lists none of the project's files.
  bool is_empty_listing(const PageText& page, std::string_view rest) const {
    const std::string words = lower(words_ + std::string(trim(rest)));
    const auto says = [&](std::string_view phrase) { return words.find(phrase) != std::string::npos; };
    if (declares_api_ || says("links for") || says("index of") || says("directory listing")) return true;
    // A flat index's page follows no standard, and may say anything.
    return !interactive_ &&
           (page.project.empty() || replace_all(normalize_name(words), page.project, "").empty());
  }

 private:
  std::string words_;
  bool in_anchor_ = false;
  bool opened_ = false;
  bool closed_ = false;
  bool interactive_ = false;
  bool declares_api_ = false;
};

}  // namespace

std::vector<PublishedFile> parse_html_page(const PageText& page) {
  std::vector<PublishedFile> files;
  std::optional<std::string> base;
  PageSigns signs;
  HtmlScanner scanner(page.body);
  while (const HtmlTag* tag = scanner.next()) {
    signs.observe(*tag);
    if (tag->name == "base" && !base) {
      if (const auto link = tag->attribute("href")) base = resolve_url(page.url, trim(*link));
    }
    if (tag->name != "a") continue;
    if (auto file = file_of_anchor(*tag, page, base ? *base : page.url)) files.push_back(std::move(*file));
    require_moderate_listing(files.size(), base ? *base : page.url);
  }
  const bool lists_project = std::ranges::any_of(
      files, [&](const PublishedFile& file) { return normalize_name(file.name).starts_with(page.project); });
  if (signs.is_cut(page, scanner.rest())) throw Error("it is cut short");
  if (!lists_project && !signs.is_empty_listing(page, scanner.rest())) {
    throw Error("it is some other web page, such as a login form or a proxy's notice",
                {"open the address in a browser to see it; an index's login goes in ~/.netrc"});
  }
  return files;
}

}  // namespace gpustack
