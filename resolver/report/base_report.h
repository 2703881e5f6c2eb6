#pragma once

#include "resolver/impasse.h"
#include "resolver/report/explanation.h"
#include "resolver/search/search.h"
#include "resolver/solution.h"

// What a refusal and a lock have to say of the targets' base.

namespace gpustack {

/// The ways past a dead end that the base causes, or could end.
std::vector<Lead> find_base_leads(const Explanation::Stop& stop, const Universe& universe);
/// Those that take more than the manifest.
std::vector<std::string> suggest_for_base(const Explanation::Stop& stop, const Universe& universe);

/// For a package that uv builds.
std::string how_to_build_on_base(const std::string& package);

/// On the base's packages that the environment hides with other versions, and on those that mind.
std::vector<Note> notes_on_base(const std::vector<Pick>& picks, const Request& request);

}  // namespace gpustack
