#pragma once

#include "resolver/candidates/package.h"

namespace gpustack {

/// Why a page did not come.
struct PageFailure {
  const Error* error = nullptr;
  /// As Answer::is_unreachable.
  bool is_unreachable = false;
  /// Set if the page is that of a vendor at its built-in address.
  const VendorIndex* built_in_vendor = nullptr;
};

/// Finds the pages of a package, and lists its candidates in `package`. False while a page is on its way or
/// when one has failed, which `failure` then tells.
bool gather_candidates(Package& package, const Request& request, const Target& target, Catalog& catalog,
                       PageFailure& failure);

/// Whether a file on a variant's page is one of the old ones at the channel's root, which every page lists.
bool lies_at_channel_root(const PublishedFile& file, const Listing& listing);

}  // namespace gpustack
