#include "wheels/member_tally.h"

#include <string>

#include "platforms/package_rules.h"

namespace gpustack {
namespace {

/// Room for a module that only says where the real package is.
constexpr std::uint64_t placeholder_content_limit = 512;

}  // namespace

void MemberTally::add(std::string_view path, std::uint64_t size) {
  static const PackageRules rules = package_rules("", std::nullopt);
  const std::string rooted = "/" + std::string(path);
  if (rules.cuda_sources.matches(rooted) && !rules.not_built.matches(rooted)) ++cuda_sources_;
  if (path.ends_with(".cpp") && !rules.not_built.matches(rooted)) has_cpp_sources_ = true;
  if (content_size_ <= placeholder_content_limit && !rules.packaging.matches(rooted))
    content_size_ += std::min(size, placeholder_content_limit + 1);
}

FileSurvey MemberTally::survey() const {
  return {.cuda_sources = cuda_sources_,
          .has_cpp_sources = has_cpp_sources_,
          .is_empty = content_size_ <= placeholder_content_limit};
}

}  // namespace gpustack
