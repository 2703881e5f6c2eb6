#pragma once

#include <string_view>
#include <vector>

#include "resolver/project_page.h"

namespace gpustack {

constexpr std::size_t page_size_limit = std::size_t{64} << 20;

struct PageText {
  std::string_view body;
  /// Where it came from, after redirects.
  std::string_view url;
  /// Normalized, or empty for a flat page.
  std::string_view project;
  /// The transfer does not show that the body is whole.
  bool may_be_cut = false;
  /// Receives the links that carry "user:password@", which the files' own addresses never do.
  std::vector<std::string>* links_with_logins = nullptr;
};

/// The files on a page of the simple API, in JSON or HTML. An entry that makes no sense is left out. An Error
/// says why the text as a whole is no such page, as when it is cut short or asks for a login.
std::vector<PublishedFile> parse_simple_page(const PageText& page);

}  // namespace gpustack
