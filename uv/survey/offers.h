#pragma once

// Which laptops and servers that are no target also get the manifest's frameworks, in their ordinary form.

#include <set>
#include <string>
#include <vector>

#include "uv/lock_file.h"
#include "uv/stack.h"

namespace gpustack {

struct Offer {
  Requirement requirement;
  /// One for each system and Python, in order.
  std::vector<Platform> machines;

  Marker marker(const Workspace& workspace) const;
};

/// The framework as people install it where there is no GPU.
Requirement ordinary_form(Requirement requirement);

/// Linux on x86_64, macOS on Arm and Windows get each framework that has a wheel for them, and that the
/// project does not bring there itself. It reads only the frameworks' own pages: what they require shows in
/// uv.lock.
std::vector<Offer> find_offers(const std::vector<UvStack>& stacks, Catalog& catalog);

/// Takes back what a machine gets `before` any offer, as a dependency of a dependency.
void withdraw_needless(std::vector<Offer>& offers, const Workspace& workspace, const UvLock& before);

/// Takes back what uv has locked and a machine could not install, or not beside the project's own packages.
/// False when all is well.
bool withdraw_uninstallable(std::vector<Offer>& offers, const Workspace& workspace, const UvLock& uv_lock);

}  // namespace gpustack
