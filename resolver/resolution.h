#pragma once

#include <deque>
#include <memory>

#include "resolver/search/fall_backs.h"
#include "resolver/solution.h"

namespace gpustack {

/// A vendor whose built-in address could not be reached, and which was done without.
struct LostVendor {
  VendorIndex vendor;
  Error fault;
};

std::string how_to_do_without(const VendorIndex& vendor);

/// Searches, and again for as long as the outcome shows that there is more to ask for.
class Resolution {
 public:
  /// `request` must outlive it.
  Resolution(const Request& request, Catalog& catalog, std::span<const Request> upcoming);

  /// Those of the last search.
  Universe& universe() const { return *universe_; }
  const Found& found() const { return found_; }
  const std::vector<LostVendor>& lost_vendors() const { return lost_; }

 private:
  void search_in_full(const Request* request);
  const Request* do_without_vendor(const Error& fault);
  const Request* look_again();
  void try_prebuilt_kernels(const std::string& package);

  Catalog& catalog_;
  std::span<const Request> upcoming_;
  std::deque<Request> later_requests_;
  std::unique_ptr<Universe> universe_;
  Found found_;
  std::vector<LostVendor> lost_;
};

}  // namespace gpustack
