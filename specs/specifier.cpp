#include "specs/specifier.h"

#include "base/error.h"
#include "base/text.h"
#include "specs/ascii.h"
#include "specs/excerpt.h"
#include "specs/repairs.h"
#include "specs/version_parts.h"

namespace gpustack {
namespace {

/// The first version whose release starts with the first `length` numbers of `parts`, the last of them
/// raised by `step`.
Version series_start(const VersionParts& parts, std::size_t length, std::uint64_t step) {
  VersionParts start{.epoch = parts.epoch, .length = length, .development = 0};
  std::copy_n(parts.release.begin(), length, start.release.begin());
  start.release[length - 1] += step;
  return Version(start);
}

/// `<2` leaves out 2's own pre-releases, but `<2rc2` admits 2rc1.
Version exclusive_limit(VersionParts parts) {
  if (parts.phase == VersionParts::Phase::final && !parts.development) parts.development = 0;
  return Version(parts);
}

bool is_post_release_of(const Version& candidate, const Version& version) {
  VersionParts parts = candidate.parts();
  if (!parts.post) return false;
  parts.post.reset();
  parts.development.reset();
  parts.local.clear();
  return Version(parts) == version;
}

/// A local label counts only when the clause has one too.
bool matches_version(const Version& candidate, const Version& version) {
  return candidate == version || (candidate.packed() == 0 && candidate.without_local() == version);
}

std::string wildcard_text(const Version& start) {
  VersionParts parts = start.parts();
  parts.development.reset();
  return parts.to_string() + ".*";
}

bool is_arbitrary_letter(char letter) {
  return is_name_letter(letter) || letter == '*' || letter == '+' || letter == '!';
}

}  // namespace

std::optional<Specifiers::Clause> Specifiers::Clause::parse(std::string_view clause,
                                                            std::string_view& complaint) {
  const auto fail = [&](std::string_view reason) {
    complaint = reason;
    return std::nullopt;
  };
  constexpr std::array<std::pair<std::string_view, Relation>, 8> signs = {{{">=", Relation::at_least},
                                                                           {"<=", Relation::at_most},
                                                                           {"<", Relation::less},
                                                                           {">", Relation::greater},
                                                                           {"===", Relation::identical},
                                                                           {"==", Relation::equal},
                                                                           {"!=", Relation::not_equal},
                                                                           {"~=", Relation::compatible}}};
  const auto* const sign =
      std::ranges::find_if(signs, [&](const auto& row) { return clause.starts_with(row.first); });
  if (sign == signs.end()) return fail("it must start with one of ==, !=, >=, <=, >, <, ~= and ===");
  clause.remove_prefix(sign->first.size());
  skip_blanks(clause);
  if (clause.empty()) return fail("the version is missing");

  const Relation relation = sign->second;
  if (relation == Relation::identical) {
    if (!std::ranges::all_of(clause, is_arbitrary_letter)) return fail("that is not a version");
    return Clause{.relation = relation, .text = std::string(clause)};
  }
  const bool is_equality = relation == Relation::equal || relation == Relation::not_equal;
  const bool has_wildcard = clause.ends_with(".*");
  if (has_wildcard) clause.remove_suffix(2);
  const std::optional<VersionParts> parts = VersionParts::parse(clause);
  if (!parts) return fail("that is not a PEP 440 version");

  if (has_wildcard) {
    if (!is_equality) return fail(".* goes only with == and !=");
    if (parts->phase != VersionParts::Phase::final || parts->post || parts->development ||
        !parts->local.empty() || !is_ascii_digit(clause.back())) {
      return fail(".* must follow the release numbers");
    }
    return Clause{.relation = relation == Relation::equal ? Relation::prefix : Relation::not_prefix,
                  .version = series_start(*parts, parts->length, 0),
                  .limit = series_start(*parts, parts->length, 1)};
  }
  if (!is_equality && !parts->local.empty()) return fail("a label after + goes only with == and !=");
  Clause result{.relation = relation, .version = Version(*parts)};
  if (relation == Relation::less) result.limit = exclusive_limit(*parts);
  if (relation == Relation::compatible) {
    if (parts->length < 2) return fail("~= needs at least two numbers, as in ~=2.1");
    result.limit = series_start(*parts, parts->length - 1, 1);
  }
  return result;
}

std::string Specifiers::Clause::to_string() const {
  constexpr std::array signs = {"==", "!=", "==", "!=", "~=", "===", "<", "<=", ">", ">="};
  std::string written = signs[static_cast<std::size_t>(relation)];
  if (relation == Relation::identical) return written + text;
  if (relation == Relation::prefix || relation == Relation::not_prefix)
    return written + wildcard_text(version);
  return written + version.to_string();
}

bool Specifiers::Clause::contains(const Version& candidate) const {
  switch (relation) {
    case Relation::at_least:
      return candidate >= version;
    case Relation::less:
      return candidate < limit;
    case Relation::equal:
      return matches_version(candidate, version);
    case Relation::not_equal:
      return !matches_version(candidate, version);
    case Relation::prefix:
    case Relation::compatible:
      return candidate >= version && candidate < limit;
    case Relation::not_prefix:
      return candidate < version || candidate >= limit;
    case Relation::at_most:
      return candidate < version || matches_version(candidate, version);
    case Relation::greater:
      return candidate > version && !matches_version(candidate, version) &&
             !is_post_release_of(candidate, version);
    case Relation::identical:
      return equals_ignoring_case(candidate.to_string(), text);
  }
  return false;
}

Specifiers::Specifiers(std::vector<Clause> clauses) {
  if (!clauses.empty()) clauses_ = std::make_shared<const std::vector<Clause>>(std::move(clauses));
}

std::optional<Specifiers> Specifiers::parse(std::string_view text, std::string& complaint) {
  std::vector<Clause> clauses;
  while (!text.empty()) {
    const std::string_view written = trim(take_while(text, [](char letter) { return letter != ','; }));
    take_prefix(text, ",");
    if (written.empty()) continue;
    std::string_view reason;
    std::optional<Clause> clause = Clause::parse(written, reason);
    if (!clause) {
      complaint = fmt::format("`{}` is not a version specifier: {}", excerpt(written), reason);
      return std::nullopt;
    }
    clauses.push_back(std::move(*clause));
  }
  return Specifiers(std::move(clauses));
}

Specifiers Specifiers::parse(std::string_view text) {
  std::string complaint;
  std::optional<Specifiers> result = parse(text, complaint);
  if (!result) throw Error(complaint);
  return std::move(*result);
}

std::optional<Specifiers> Specifiers::parse_published(std::string_view text) {
  std::string complaint;
  if (std::optional<Specifiers> result = parse(text, complaint)) return result;
  return parse(repair_specifiers(text), complaint);
}

std::string Specifiers::to_string() const {
  std::string text;
  for (const Clause& clause : clauses()) {
    if (!text.empty()) text += ',';
    text += clause.to_string();
  }
  return text;
}

bool Specifiers::contains(const Version& version) const {
  return std::all_of(clauses().begin(), clauses().end(),
                     [&](const Clause& clause) { return clause.contains(version); });
}

bool Specifiers::is_too_new(const Version& version) const {
  return std::any_of(clauses().begin(), clauses().end(), [&](const Clause& clause) {
    const Relation relation = clause.relation;
    if (relation == Relation::less || relation == Relation::prefix || relation == Relation::compatible) {
      return version >= clause.limit;
    }
    return (relation == Relation::equal || relation == Relation::at_most) && version > clause.version &&
           !clause.contains(version);
  });
}

bool Specifiers::is_too_old(const Version& version) const {
  return std::any_of(clauses().begin(), clauses().end(), [&](const Clause& clause) {
    const Relation relation = clause.relation;
    const bool has_floor = relation == Relation::at_least || relation == Relation::greater ||
                           relation == Relation::equal || relation == Relation::prefix ||
                           relation == Relation::compatible;
    return has_floor && version < clause.version;
  });
}

bool Specifiers::mentions_prerelease() const {
  return std::any_of(clauses().begin(), clauses().end(), [](const Clause& clause) {
    if (clause.relation == Relation::identical) {
      return Version::parse(clause.text).value_or(Version()).is_prerelease();
    }
    return clause.relation != Relation::not_equal && clause.relation != Relation::prefix &&
           clause.relation != Relation::not_prefix && clause.version.is_prerelease();
  });
}

std::optional<Version> Specifiers::pinned() const {
  for (const Clause& clause : clauses()) {
    if (clause.relation == Relation::equal) return clause.version;
    if (clause.relation == Relation::identical) return Version::parse(clause.text);
  }
  return std::nullopt;
}

Specifiers Specifiers::lower_bounds() const {
  std::vector<Clause> bounds;
  for (const Clause& clause : clauses()) {
    if (clause.relation == Relation::greater || clause.relation == Relation::at_least) {
      bounds.push_back(clause);
    } else if (clause.relation == Relation::equal || clause.relation == Relation::compatible) {
      bounds.push_back({.relation = Relation::at_least, .version = clause.version.without_local()});
    } else if (clause.relation == Relation::prefix) {
      VersionParts first = clause.version.parts();
      first.development.reset();
      bounds.push_back({.relation = Relation::at_least, .version = Version(first)});
    }
  }
  return Specifiers(std::move(bounds));
}

}  // namespace gpustack
