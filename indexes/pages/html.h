#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpustack {

struct HtmlTag {
  /// In lower case, and with the slash of a closing tag.
  std::string name;
  /// As written.
  std::vector<std::pair<std::string_view, std::string_view>> attributes;
  /// What stands between the tag before and this one.
  std::string_view text_before;

  /// With its character references decoded. `wanted` is in lower case.
  std::optional<std::string> attribute(std::string_view wanted) const;
};

/// Goes through a document's tags, past comments, scripts and styles. It builds no tree, and rejects nothing.
/// libxml2 takes seven times as long and gumbo twenty, which adds 25 ms or more to the page of torch's
/// nightlies.
class HtmlScanner {
 public:
  explicit HtmlScanner(std::string_view text) : rest_(text) {}

  /// Null at the end. The tag is valid until the next call.
  const HtmlTag* next();
  /// At the end: the text after the last tag, which starts with '<' if the document stops inside one.
  std::string_view rest() const { return rest_; }

 private:
  bool read_tag(std::string_view& text);

  std::string_view rest_;
  HtmlTag tag_;
};

}  // namespace gpustack
