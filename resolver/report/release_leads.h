#pragma once

#include "resolver/impasse.h"
#include "resolver/report/explanation.h"

namespace gpustack {

/// The overrides that might get past one stop of an explanation. It downloads nothing.
std::vector<Lead> find_release_leads(const Explanation::Stop& stop, Universe& universe);

/// For the release that is refused as years behind.
Lead lead_to_old_release(const Choice& choice);

/// ">=2.11.1,<2.12".
Specifiers up_to_end_of_series(const std::string& first, MajorMinor series);

}  // namespace gpustack
