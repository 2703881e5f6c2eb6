#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

/// PEP 508's variables by name. One that is missing counts as empty.
using MarkerEnvironment = std::map<std::string, std::string, std::less<>>;

struct MarkerNode;

/// A PEP 508 environment marker, cheap to copy. The default one is always true.
class Marker {
 public:
  Marker() = default;
  /// Throws an Error that says what is wrong.
  static Marker parse(std::string_view text);

  /// With single quotes, and empty for the default marker.
  std::string to_string() const;
  bool empty() const { return root_ == nullptr; }

  /// `extra` is a normalized name, or empty for none.
  bool evaluate(const MarkerEnvironment& environment, std::string_view extra = {}) const;
  /// The normalized names that it compares `extra` with.
  std::vector<std::string> extras() const;

  /// By their text, not by their meaning.
  bool operator==(const Marker& other) const { return to_string() == other.to_string(); }

  Marker operator&&(const Marker& other) const;
  Marker operator||(const Marker& other) const;
  /// The opposite, made by turning each comparison round. An Error for the default marker.
  Marker negated() const;

 private:
  explicit Marker(MarkerNode root);

  std::shared_ptr<const MarkerNode> root_;
};

}  // namespace gpustack
