#include "uv/survey/survey.h"

namespace gpustack {

IndexSurvey survey_indexes(const std::vector<UvStack>& stacks, Catalog& catalog) {
  IndexSurvey survey{.offers = find_offers(stacks, catalog), .releases = releases_for_uv(stacks, catalog)};
  for (const UvStack& stack : stacks) {
    for (const LockedPackage& package : stack.locked.packages) {
      if (needs_url_pin(stack, package, catalog)) survey.pinned_by_url.insert(&package);
    }
  }
  return survey;
}

}  // namespace gpustack
