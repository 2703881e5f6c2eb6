#include "specs/marker.h"

#include "base/error.h"
#include "base/text.h"
#include "specs/marker_node.h"
#include "specs/version_parts.h"

namespace gpustack {
namespace {

using NodeKind = MarkerNode::Kind;

std::string operand_text(const MarkerOperand& operand) {
  if (!operand.variable.empty()) return std::string(operand.variable);
  const char quote = contains(operand.text, '\'') ? '"' : '\'';
  return quote + operand.text + quote;
}

std::string node_text(const MarkerNode& node) {
  if (node.kind == NodeKind::comparison) {
    return fmt::format("{} {} {}", operand_text(node.left),
                       marker_sign_names[static_cast<std::size_t>(node.sign)], operand_text(node.right));
  }
  const auto pieces = transformed(node.children, [&](const MarkerNode& child) {
    return child.kind == NodeKind::any ? fmt::format("({})", node_text(child)) : node_text(child);
  });
  return join(pieces, node.kind == NodeKind::all ? " and " : " or ");
}

std::optional<bool> compare_strings(std::string_view left, MarkerSign sign, std::string_view right) {
  switch (sign) {
    case MarkerSign::in:
      return right.find(left) != std::string_view::npos;
    case MarkerSign::not_in:
      return right.find(left) == std::string_view::npos;
    case MarkerSign::equal:
    case MarkerSign::identical:
      return left == right;
    case MarkerSign::not_equal:
      return left != right;
    case MarkerSign::less:
      return left < right;
    case MarkerSign::at_least:
      return left >= right;
    case MarkerSign::greater:
      return left > right;
    case MarkerSign::at_most:
      return left <= right;
    case MarkerSign::compatible:
      break;
  }
  return std::nullopt;
}

/// Nothing for a comparison that has no meaning, such as `python_version < 'new'`. As in uv, the marker
/// then reads as if it were not there.
std::optional<bool> evaluate_comparison(const MarkerNode& node, const MarkerEnvironment& environment,
                                        std::string_view extra) {
  const auto value_of = [&](const MarkerOperand& operand) -> std::string_view {
    if (operand.variable.empty()) return operand.text;
    if (operand.variable == "extra") return extra;
    const auto found = environment.find(operand.variable);
    return found == environment.end() ? std::string_view() : found->second;
  };
  if (node.left.variable.empty() == node.right.variable.empty()) return std::nullopt;
  if (is_version_variable(node.left.variable) && node.sign != MarkerSign::in &&
      node.sign != MarkerSign::not_in) {
    if (!node.versions) return std::nullopt;
    const std::optional<Version> version = Version::parse(value_of(node.left));
    return version && node.versions->contains(*version);
  }
  return compare_strings(value_of(node.left), node.sign, value_of(node.right));
}

template <class Compare>
std::optional<bool> evaluate_node(const MarkerNode& node, const Compare& compare) {
  if (node.kind == NodeKind::comparison) return compare(node);
  const bool decisive = node.kind == NodeKind::any;
  std::optional<bool> result;
  for (const MarkerNode& child : node.children) {
    const std::optional<bool> value = evaluate_node(child, compare);
    if (value == decisive) return value;
    if (value.has_value()) result = value;
  }
  return result;
}

std::string_view variable_of(const MarkerNode& comparison) {
  return comparison.left.variable.empty() ? comparison.right.variable : comparison.left.variable;
}

void collect_questions(const MarkerNode& node, std::set<std::pair<std::string, std::string>>& questions) {
  if (node.kind == NodeKind::comparison)
    questions.emplace(variable_of(node), node.left.text + node.right.text);
  for (const MarkerNode& child : node.children) collect_questions(child, questions);
}

void collect_extras(const MarkerNode& node, std::vector<std::string>& names) {
  if (node.left.variable == "extra" && !node.right.text.empty()) names.push_back(node.right.text);
  for (const MarkerNode& child : node.children) collect_extras(child, names);
}

MarkerNode negate_comparison(const MarkerNode& node) {
  if (node.sign == MarkerSign::identical)
    return MarkerNode::comparison(node.left, MarkerSign::not_equal, node.right);
  if (node.sign != MarkerSign::compatible) {
    return MarkerNode::comparison(node.left, static_cast<MarkerSign>(static_cast<int>(node.sign) ^ 1),
                                  node.right);
  }
  const std::optional<VersionParts> parts = VersionParts::parse(node.right.text);
  if (!node.versions || !parts) return node;
  const VersionParts series{.epoch = parts->epoch, .release = parts->release, .length = parts->length - 1};
  return MarkerNode::joined(
      NodeKind::any, MarkerNode::comparison(node.left, MarkerSign::less, node.right),
      MarkerNode::comparison(node.left, MarkerSign::not_equal, {.text = series.to_string() + ".*"}));
}

MarkerNode negate_node(const MarkerNode& node) {
  if (node.kind == NodeKind::comparison) return negate_comparison(node);
  const NodeKind opposite = node.kind == NodeKind::all ? NodeKind::any : NodeKind::all;
  MarkerNode result = negate_node(node.children.front());
  for (std::size_t index = 1; index < node.children.size(); ++index) {
    result = MarkerNode::joined(opposite, std::move(result), negate_node(node.children[index]));
  }
  return result;
}

}  // namespace

Marker::Marker(MarkerNode root) : root_(std::make_shared<const MarkerNode>(std::move(root))) {}

Marker Marker::parse(std::string_view text) { return Marker(MarkerNode::parse(text)); }

Marker Marker::of_extra(std::string_view name) { return parse(fmt::format("extra == '{}'", name)); }

std::string Marker::to_string() const { return empty() ? std::string() : node_text(*root_); }

bool Marker::evaluate(const MarkerEnvironment& environment, std::string_view extra) const {
  const auto compare = [&](const MarkerNode& node) { return evaluate_comparison(node, environment, extra); };
  return empty() || evaluate_node(*root_, compare).value_or(true);
}

bool Marker::evaluate_with_extras(const MarkerEnvironment& environment,
                                  const std::set<std::string>& extras) const {
  const auto compare = [&](const MarkerNode& node) -> std::optional<bool> {
    if (node.left.variable != "extra") return evaluate_comparison(node, environment, {});
    return extras.contains(node.right.text) == (node.sign == MarkerSign::equal);
  };
  return empty() || evaluate_node(*root_, compare).value_or(true);
}

bool Marker::may_hold(const MarkerEnvironment& known) const {
  const auto compare = [&](const MarkerNode& node) {
    const auto value = known.find(variable_of(node));
    return value != known.end() ? evaluate_comparison(node, known, value->second) : true;
  };
  return empty() || evaluate_node(*root_, compare).value_or(true);
}

std::set<std::pair<std::string, std::string>> Marker::questions() const {
  std::set<std::pair<std::string, std::string>> questions;
  if (!empty()) collect_questions(*root_, questions);
  return questions;
}

std::vector<std::string> Marker::extras() const {
  std::vector<std::string> names;
  if (!empty()) collect_extras(*root_, names);
  sort_unique(names);
  return names;
}

Marker Marker::operator&&(const Marker& other) const {
  if (empty() || other.empty()) return empty() ? other : *this;
  return Marker(MarkerNode::joined(NodeKind::all, *root_, *other.root_));
}

Marker Marker::operator||(const Marker& other) const {
  if (empty() || other.empty()) return {};
  return Marker(MarkerNode::joined(NodeKind::any, *root_, *other.root_));
}

Marker Marker::negated() const {
  if (empty()) throw Error("a marker that is always true has no opposite");
  return Marker(negate_node(*root_));
}

}  // namespace gpustack
