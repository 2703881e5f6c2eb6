#pragma once

#include <string>
#include <vector>

#include "resolver/search/solver.h"
#include "resolver/search/universe.h"

namespace gpustack {

/// A Conflict in a few lines. It follows one candidate of each package, and only counts the others: the best
/// that fails on this target alone, else the best.
struct Explanation {
  /// A package on that path, and all on the path that requires it.
  struct Stop {
    Package* package = nullptr;
    std::vector<Conflict::Edge> edges;
    /// Those of its candidates that the edges admit and that were turned down, best first.
    std::vector<std::size_t> rejected;
    /// The edges admit none that is left.
    bool is_dead_end = false;
    /// The first line that says what is wrong with it, or empty.
    std::string fault;

    /// Whether every edge accepts this candidate's version, whatever its build.
    bool admits_version(std::size_t index) const;
    bool any_rejected(Rejection::Kind kind) const;
  };

  std::vector<std::string> lines;
  std::vector<Stop> stops;
  /// Without the GPU rules, the path might have led somewhere.
  bool involves_gpu_rules = false;
  /// It comes from pyproject.toml and has nothing to do with the target, so plain uv has it too.
  bool is_on_all_machines = false;
};

Explanation explain(const Conflict& conflict, const Universe& universe);

/// "you require a and b in pyproject.toml, and c in gpu-stack.toml".
std::string describe_own_needs(const std::vector<Need>& needs, const Request& request);
/// "torch 2.9.1+cu130", "the recipe for flash-attn 2.8.3".
std::string describe(const Choice& choice);
/// "torch 2.12.1 lacks c10::old", unless it has all that the filter asks for.
std::optional<std::string> describe_missing_symbols(const Choice& torch, const BuildFilter& filter);
/// "gb10 (CUDA 13.0, Python 3.12)".
std::string describe_targets(const Universe& universe);
/// One line for each reason among these rejected candidates.
std::vector<std::string> describe_rejections(Package& package, const std::vector<std::size_t>& rejected);
/// Each on a line of its own, indented, to follow a message.
std::string indented(const std::vector<std::string>& lines);

}  // namespace gpustack
