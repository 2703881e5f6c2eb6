#include "base/toml/layout.h"

#include "base/text.h"

namespace gpustack {
namespace {

constexpr std::string_view member_indent = "    ";
constexpr std::size_t longest_joined_members = 40;

/// Steps back over the line end just before `at`, if there is one.
std::size_t before_newline(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  return at - (before.ends_with("\r\n") ? 2 : before.ends_with('\n') ? 1 : 0);
}

std::size_t skip_blanks_and_comments(std::string_view text, std::size_t at) {
  while ((at = skip_over(text, at, " \t\r\n")) < text.size() && text[at] == '#') at = end_of_line(text, at);
  return at;
}

class RemovalPlanner {
 public:
  RemovalPlanner(std::string_view text, const Removal& removal) : text_(text), removal_(removal) {}

  std::vector<Splice> plan(const TomlValue& root) {
    visit(root, /*parent_goes=*/false);
    std::ranges::sort(cuts_, {}, &Splice::begin);
    std::vector<Splice> merged;
    for (const Splice& next : cuts_) {
      if (merged.empty() || next.begin > merged.back().end) merged.push_back(next);
      merged.back().end = std::max(merged.back().end, next.end);
    }
    return merged;
  }

 private:
  struct Member {
    const TomlValue* value;
    bool goes;
  };

  void cut(std::size_t begin, std::size_t end) { cuts_.push_back({begin, end, ""}); }

  /// Whole lines, with the line end before them, which is how they are inserted.
  void cut_lines(std::size_t line_start, std::size_t end) {
    if (is_rest_of_line_blank(text_, end, /*allows_comment=*/false)) {
      cut(before_newline(text_, line_start), end_of_line(text_, end));
    } else {
      cut(line_start, skip_over(text_, end, " \t"));
    }
  }

  void cut_header(const TomlValue& table) {
    const std::size_t start = start_of_line(text_, table.begin);
    const std::size_t above = before_newline(text_, start);
    const bool follows_blank_line = before_newline(text_, above) < above;
    cut_lines(follows_blank_line ? above : start, table.end);
  }

  void visit(const TomlValue& parent, bool parent_goes) {
    for (const TomlValue& child : parent.children) {
      const bool goes = parent_goes || removal_.values.contains(&child);
      if (!is_literal(child)) {
        if ((goes || removal_.headers.contains(&child)) && has_header(text_, child)) cut_header(child);
        visit(child, goes);
      } else if (goes) {
        cut_lines(start_of_line(text_, child.key_begin), child.end);
      } else {
        visit_inline(child);
      }
    }
  }

  void collect_members(const TomlValue& parent, bool parent_goes, std::vector<Member>& members) const {
    for (const TomlValue& child : parent.children) {
      const bool goes = parent_goes || removal_.values.contains(&child);
      if (is_literal(child)) {
        members.push_back({&child, goes});
      } else {
        collect_members(child, goes, members);
      }
    }
  }

  void visit_inline(const TomlValue& container) {
    std::vector<Member> members;
    collect_members(container, /*parent_goes=*/false, members);
    std::ranges::sort(members, [](const Member& left, const Member& right) {
      return left.value->begin < right.value->begin;
    });
    std::size_t next = container.begin + 1;
    std::optional<std::size_t> last_kept_comma;
    bool cuts_forward = false;
    for (const Member& member : members) {
      const std::size_t start = skip_blanks_and_comments(text_, next);
      const std::size_t comma = skip_blanks_and_comments(text_, member.value->end);
      const bool has_comma = text_[comma] == ',';
      next = has_comma ? comma + 1 : member.value->end;
      const std::size_t line_start = start_of_line(text_, start);
      const bool has_own_line = skip_over(text_, line_start, " \t") == start &&
                                is_rest_of_line_blank(text_, next, /*allows_comment=*/true);
      cuts_forward = member.goes && (cuts_forward || !has_own_line);
      if (!member.goes) {
        visit_inline(*member.value);
        last_kept_comma = comma;
      } else if (!cuts_forward) {
        cut_lines(line_start, next);
      } else if (has_comma) {
        cut(start, skip_over(text_, next, " \t\r\n"));
      } else {
        cut(start, next);
        if (last_kept_comma) cut(*last_kept_comma, skip_over(text_, *last_kept_comma + 1, " \t"));
      }
    }
  }

  std::string_view text_;
  const Removal& removal_;
  std::vector<Splice> cuts_;
};

}  // namespace

std::size_t skip_over(std::string_view text, std::size_t at, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, at), text.size());
}

std::size_t end_of_line(std::string_view text, std::size_t at) {
  return std::min(text.find_first_of("\r\n", at), text.size());
}

std::size_t start_of_line(std::string_view text, std::size_t at) {
  const std::size_t newline = text.substr(0, at).rfind('\n');
  if (newline != std::string_view::npos) return newline + 1;
  return text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
}

bool is_rest_of_line_blank(std::string_view text, std::size_t at, bool allows_comment) {
  at = skip_over(text, at, " \t");
  return at == end_of_line(text, at) || (allows_comment && text[at] == '#');
}

Splice insertion_at(std::string_view text, std::size_t at, const std::string& addition) {
  const std::size_t first_newline = text.find('\n');
  const bool uses_crlf =
      first_newline != std::string_view::npos && text.substr(0, first_newline).ends_with('\r');
  return {at, at, uses_crlf ? replace_all(addition, "\n", "\r\n") : addition};
}

std::string spliced(std::string_view text, const std::vector<Splice>& splices) {
  std::string result;
  std::size_t copied = 0;
  for (const Splice& splice : splices) {
    result.append(text.substr(copied, splice.begin - copied)).append(splice.text);
    copied = splice.end;
  }
  return result.append(text.substr(copied));
}

bool is_literal(const TomlValue& value) {
  return value.is_inline || (value.kind != TomlValue::Kind::table && value.kind != TomlValue::Kind::array);
}

bool has_header(std::string_view text, const TomlValue& table) {
  if (table.kind != TomlValue::Kind::table || !text.substr(table.begin).starts_with('[')) return false;
  // `[a.b]` also makes `a`, which then has the same position as `b`.
  return std::ranges::none_of(table.children, [&](const TomlValue& child) {
    return child.key_begin > table.begin && child.key_begin < table.end;
  });
}

std::vector<const TomlValue*> statements_of(std::string_view text, const TomlValue& table) {
  std::vector<const TomlValue*> statements;
  for (const TomlValue& child : table.children) {
    if (is_literal(child)) {
      statements.push_back(&child);
    } else if (child.kind == TomlValue::Kind::table && !has_header(text, child)) {
      append(statements, statements_of(text, child));
    }
  }
  std::ranges::sort(statements, {}, &TomlValue::begin);
  return statements;
}

Splice insert_statements(std::string_view text, const TomlValue& table, std::string_view lines) {
  const std::vector<const TomlValue*> statements = statements_of(text, table);
  const std::size_t last = statements.empty() ? table.begin : statements.back()->end;
  return insertion_at(text, end_of_line(text, last), "\n" + std::string(lines));
}

Splice insert_section(std::string_view text, std::string_view lines) {
  return insertion_at(text, before_newline(text, text.size()), "\n\n" + std::string(lines));
}

Splice insert_members(std::string_view text, const TomlValue& container,
                      const std::vector<std::string>& members) {
  const std::size_t inside = container.begin + 1;
  const std::size_t first = skip_blanks_and_comments(text, inside);
  const bool is_empty = text[first] == ']' || text[first] == '}';
  if (is_rest_of_line_blank(text, inside, /*allows_comment=*/true)) {
    const std::size_t line_start = start_of_line(text, first);
    const std::string line =
        "\n" + std::string(is_empty ? member_indent : text.substr(line_start, first - line_start));
    return insertion_at(text, end_of_line(text, inside), line + join(members, "," + line) + ",");
  }
  // TOML 1.0 allows no line end between the pairs of an inline table.
  const bool one_line =
      container.kind == TomlValue::Kind::table || join(members, "").size() <= longest_joined_members;
  const std::string separator = one_line ? ", " : ",\n" + std::string(member_indent);
  if (is_empty) return insertion_at(text, inside, join(members, separator));
  return insertion_at(text, first, join(members, separator) + separator);
}

std::vector<Splice> removal_splices(std::string_view text, const TomlValue& root, const Removal& removal) {
  return RemovalPlanner(text, removal).plan(root);
}

}  // namespace gpustack
