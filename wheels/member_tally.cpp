#include "wheels/member_tally.h"

#include <string>

#include "platforms/package_rules.h"

namespace gpustack {
namespace {

/// Room for a module that only says where the real package is.
constexpr std::uint64_t placeholder_content_limit = 512;

const PackageRules& common_rules() {
  static const PackageRules rules = package_rules("", std::nullopt);
  return rules;
}

}  // namespace

bool MemberTally::is_built(std::string_view path) {
  return !common_rules().not_built.matches("/" + std::string(path));
}

void MemberTally::add(std::string_view path, std::uint64_t size) {
  const PackageRules& rules = common_rules();
  const std::string rooted = "/" + std::string(path);
  if (rules.cuda_sources.matches(rooted) && is_built(path)) ++cuda_sources_;
  if (content_size_ <= placeholder_content_limit && !rules.packaging.matches(rooted))
    content_size_ += std::min(size, placeholder_content_limit + 1);
}

FileSurvey MemberTally::survey() const {
  return {.cuda_sources = cuda_sources_, .is_empty = content_size_ <= placeholder_content_limit};
}

}  // namespace gpustack
