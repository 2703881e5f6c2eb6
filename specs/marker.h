#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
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
  /// `extra == 'NAME'`.
  static Marker of_extra(std::string_view name);

  /// With single quotes, and empty for the default marker.
  std::string to_string() const;
  bool empty() const { return root_ == nullptr; }

  /// `extra` is a normalized name, or empty for none.
  bool evaluate(const MarkerEnvironment& environment, std::string_view extra = {}) const;
  /// As in uv.lock, where several extras are on at once and `extra == 'x'` asks whether x is one of them.
  bool evaluate_with_extras(const MarkerEnvironment& environment, const std::set<std::string>& extras) const;
  /// False only if the variables in `known` rule it out, whatever the others are.
  bool may_hold(const MarkerEnvironment& known) const;
  /// Each variable that it asks about, with the text that it is compared with.
  std::set<std::pair<std::string, std::string>> questions() const;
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
