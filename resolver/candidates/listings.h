#pragma once

#include "resolver/candidates/package.h"

namespace gpustack {

/// Why a page did not come.
struct PageFailure {
  const Error* error = nullptr;
  /// As Answer::is_unreachable.
  bool is_unreachable = false;
  bool is_of_built_in_index = false;
};

/// Finds the pages of a package, and lists its candidates in `package`. False while a page is on its way or
/// when one has failed, which `failure` then tells.
bool gather_candidates(Package& package, const Request& request, const Target& target, Catalog& catalog,
                       PageFailure& failure);

enum class Channel { stable, nightly };

/// The index for one variant below a vendor's root.
Index variant_index(const VendorIndex& vendor, MajorMinor cuda, Channel channel);

/// Whether a file on a variant's page is one of the old ones at the channel's root, which every page lists.
bool lies_at_channel_root(const PublishedFile& file, const Listing& listing);

}  // namespace gpustack
