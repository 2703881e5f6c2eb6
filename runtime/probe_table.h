#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/cuda.h"
#include "specs/specifier.h"

// The content of probes.toml, which explains each field.

namespace gpustack {

struct Probe {
  std::string name;
  std::vector<std::string> packages;
  std::map<std::string, std::string> variables;
  std::optional<Specifiers> preloads;
  bool searches = false;
  std::string plugin;
  std::string built_on;
  bool runs_alone = false;
};

struct Symptom {
  std::vector<std::string> signs;
  std::string cause;
  std::string cure;
};

struct Assembler {
  std::string path;
  std::string variable;
  MajorMinor from_capability;
};

struct ProbeTable {
  std::vector<Probe> probes;
  std::vector<Symptom> symptoms;
  std::vector<Assembler> assemblers;
  std::vector<std::string> bindings;
  /// By package, with "*" for any other that compiles at run time.
  std::map<std::string, std::vector<std::string>> tools;
  // By a library's name up to ".so".
  std::map<std::string, std::string, std::less<>> cuda_version_functions;
  std::map<std::string, std::string, std::less<>> companions;
};

const ProbeTable& probe_table();

/// `pattern` is a package's name, or the start of one followed by `*`.
bool matches_package(std::string_view pattern, std::string_view package);
/// The probe that tests this package, or null.
const Probe* find_probe(std::string_view package);

}  // namespace gpustack
