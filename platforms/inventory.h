#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platforms/wheel_facts.h"
#include "specs/requirement.h"

namespace gpustack {

/// One distribution of a base.
struct BasePackage {
  enum class Role {
    /// Its version is preferred, and it is installed like any other.
    ordinary,
    /// It is the only candidate of its name, and is never installed.
    kept,
    /// Also kept: libraries or a compiler of the system's, under the name of NVIDIA's wheel for them.
    system
  };

  std::string name;
  Version version;
  Role role = Role::ordinary;
  /// A digest of its files, which tells two builds of one version apart.
  std::string files;
  /// Of a GPU build or an extension of torch.
  std::optional<WheelFacts> facts;
  /// Few are ever needed, so they stay text.
  std::vector<std::string> requirements;

  /// "torch 2.11.0".
  std::string to_string() const;
  std::vector<Requirement> parsed_requirements() const;
};

/// What a base has. A base is the Python of a container or of a cluster's module, with its packages.
struct Inventory {
  std::string cpu;
  Version python;
  std::optional<MajorMinor> glibc;
  /// The release of its nvcc.
  std::optional<MajorMinor> toolkit;
  /// Sorted by name.
  std::vector<BasePackage> packages;
  /// What its torch exports, as sorted digests.
  std::vector<std::uint32_t> torch_symbols;
  /// Of all the above.
  std::string digest;

  const BasePackage* find(std::string_view name) const;
  /// That of its torch, else of its toolkit, else of its newest GPU build.
  std::optional<MajorMinor> cuda() const;
  /// Which of NVIDIA's monthly images it is, as its torch's label tells: 26.3 for "nv26.3".
  std::optional<MajorMinor> image() const;
  std::vector<std::string> lacking_symbols(const WheelFacts& extension) const;
};

/// The release that a pre-release leads up to, with its label: 2.11.0+abc for 2.11.0a0+abc.
Version as_release(const Version& version);

}  // namespace gpustack
