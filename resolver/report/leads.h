#pragma once

#include "resolver/impasse.h"
#include "resolver/report/explanation.h"

namespace gpustack {

/// What might get past an explained conflict, and the hints that no solve can try. The message is left empty.
Impasse find_leads(const Explanation& explanation, Universe& universe);

/// The CUDA, Python, driver and glibc under which these rejected candidates might do.
std::vector<Lead> find_machine_leads(const Package& package, const std::vector<std::size_t>& rejected,
                                     const Universe& universe);

}  // namespace gpustack
