#include "specs/marker_node.h"

#include "base/error.h"
#include "base/text.h"
#include "specs/ascii.h"
#include "specs/excerpt.h"
#include "specs/name.h"

namespace gpustack {
namespace {

/// It bounds the depth of every recursion over a marker.
constexpr int deepest_marker_nesting = 100;

constexpr std::array<std::string_view, 12> marker_variables = {"extra",
                                                               "python_version",
                                                               "sys_platform",
                                                               "platform_system",
                                                               "platform_machine",
                                                               "python_full_version",
                                                               "os_name",
                                                               "platform_python_implementation",
                                                               "implementation_name",
                                                               "implementation_version",
                                                               "platform_release",
                                                               "platform_version"};

/// The spellings of PEP 345, which old releases still carry.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> old_marker_variables = {
    {{"os.name", "os_name"},
     {"sys.platform", "sys_platform"},
     {"platform.version", "platform_version"},
     {"platform.machine", "platform_machine"},
     {"platform.python_implementation", "platform_python_implementation"},
     {"python_implementation", "platform_python_implementation"}}};

/// The sign that says the same with the operands swapped.
MarkerSign mirrored(MarkerSign sign) {
  if (sign == MarkerSign::less) return MarkerSign::greater;
  if (sign == MarkerSign::greater) return MarkerSign::less;
  if (sign == MarkerSign::at_least) return MarkerSign::at_most;
  if (sign == MarkerSign::at_most) return MarkerSign::at_least;
  return sign;
}

class MarkerParser {
 public:
  explicit MarkerParser(std::string_view text) : whole_(trim(text)), rest_(whole_) {}

  MarkerNode parse() {
    MarkerNode node = alternatives(0);
    if (!rest_.empty()) throw expected("`and`, `or` or the end");
    return node;
  }

 private:
  MarkerNode alternatives(int depth) {
    MarkerNode node = conjunction(depth);
    while (take_word("or"))
      node = MarkerNode::joined(MarkerNode::Kind::any, std::move(node), conjunction(depth));
    return node;
  }

  MarkerNode conjunction(int depth) {
    MarkerNode node = term(depth);
    while (take_word("and")) node = MarkerNode::joined(MarkerNode::Kind::all, std::move(node), term(depth));
    return node;
  }

  MarkerNode term(int depth) {
    skip_blanks(rest_);
    if (!take_prefix(rest_, "(")) {
      MarkerOperand left = operand();
      const MarkerSign between = sign();
      return MarkerNode::comparison(std::move(left), between, operand());
    }
    if (depth == deepest_marker_nesting) {
      throw failure(fmt::format("parentheses may nest at most {} deep", deepest_marker_nesting));
    }
    MarkerNode node = alternatives(depth + 1);
    if (!take_prefix(rest_, ")")) throw expected("`)`");
    return node;
  }

  MarkerOperand operand() {
    skip_blanks(rest_);
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) return {.variable = variable()};
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) throw failure("a quote is not closed");
    MarkerOperand quoted{.text = std::string(rest_.substr(1, end - 1))};
    rest_.remove_prefix(end + 1);
    return quoted;
  }

  std::string_view variable() {
    const std::string_view word = take_while(rest_, is_name_letter);
    if (word.empty()) throw expected("a variable or a quoted string");
    for (const std::string_view name : marker_variables) {
      if (word == name) return name;
    }
    for (const auto& [old_name, name] : old_marker_variables) {
      if (word == old_name) return name;
    }
    const std::string hint = did_you_mean(excerpt(word), {marker_variables.begin(), marker_variables.end()},
                                          "a value needs quotes");
    throw failure(fmt::format("`{}` is not a marker variable; {}", excerpt(word), hint));
  }

  MarkerSign sign() {
    if (take_word("in")) return MarkerSign::in;
    if (take_word("not")) {
      if (!take_word("in")) throw expected("`in`");
      return MarkerSign::not_in;
    }
    std::string_view after = rest_;
    const std::string_view written =
        take_while(after, [](char letter) { return contains(std::string_view("<>=!~"), letter); });
    const auto* const found = std::find(marker_sign_names.begin(), marker_sign_names.end(), written);
    if (found == marker_sign_names.end()) throw expected("a comparison such as ==, >= or in");
    rest_ = after;
    return static_cast<MarkerSign>(found - marker_sign_names.begin());
  }

  bool take_word(std::string_view word) {
    skip_blanks(rest_);
    std::string_view after = rest_;
    if (take_while(after, is_name_letter) != word) return false;
    rest_ = after;
    return true;
  }

  Error expected(std::string_view what) const {
    if (rest_.empty()) return failure(fmt::format("it ends before {}", what));
    return failure(fmt::format("expected {} at `{}`", what, excerpt(rest_)));
  }

  Error failure(std::string_view reason) const {
    return Error(fmt::format("`{}` is not a marker: {}", excerpt(whole_), reason));
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

bool is_version_variable(std::string_view variable) {
  return variable == "python_version" || variable == "python_full_version" ||
         variable == "implementation_version";
}

MarkerNode MarkerNode::comparison(MarkerOperand left, MarkerSign sign, MarkerOperand right) {
  MarkerNode node{.left = std::move(left), .sign = sign, .right = std::move(right)};
  if (sign == MarkerSign::in || sign == MarkerSign::not_in) return node;
  if (node.left.variable.empty() && !node.right.variable.empty()) {
    std::swap(node.left, node.right);
    node.sign = mirrored(sign);
  }
  const std::string& value = node.right.text;
  if (node.left.variable == "extra") node.right.text = normalize_name(value);
  if (is_version_variable(node.left.variable) && value.find_first_of(",=") == std::string::npos) {
    try {
      node.versions =
          Specifiers::parse(std::string(marker_sign_names[static_cast<std::size_t>(node.sign)]) + value);
    } catch (const Error&) {
      // The marker is valid all the same; evaluation passes over this comparison.
    }
  }
  return node;
}

MarkerNode MarkerNode::joined(Kind kind, MarkerNode first, MarkerNode second) {
  MarkerNode node{.kind = kind};
  if (first.kind == kind) {
    node.children = std::move(first.children);
  } else {
    node.children.push_back(std::move(first));
  }
  if (second.kind == kind) {
    for (MarkerNode& child : second.children) node.children.push_back(std::move(child));
  } else {
    node.children.push_back(std::move(second));
  }
  return node;
}

MarkerNode MarkerNode::parse(std::string_view text) { return MarkerParser(text).parse(); }

}  // namespace gpustack
