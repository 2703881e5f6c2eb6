// Turns what was read from a wheel's libraries into the wheel's facts: which library decides, which are
// alternatives for other CUDA releases, and which files the package owns.

#include "wheels/contents.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "platforms/cuda_labels.h"
#include "platforms/cuda_libraries.h"
#include "specs/ascii.h"
#include "wheels/fatbin.h"

namespace gpustack {
namespace {

/// Some wheels hold thousands of libraries, one a kernel. The largest are worth a note.
constexpr std::size_t narrower_limit = 16;

using Libraries = std::vector<const Library*>;

template <class Predicate>
Libraries libraries_where(Libraries libraries, Predicate keep) {
  std::erase_if(libraries, [&](const Library* library) { return !keep(*library); });
  return libraries;
}

/// A CUDA release in a path: "libx_cuda128.so", "x/cu12/y.so", "cuda_v13/y.so".
struct LabelledPath {
  /// The path without the digits, which alternatives share.
  std::string family;
  MajorMinor cuda;
  bool has_minor = false;
};

std::optional<LabelledPath> labelled_path(const std::string& path) {
  for (std::size_t start = path.find_first_of("123456789"); start != std::string::npos;) {
    const std::size_t end = std::min(path.find_first_not_of("0123456789", start), path.size());
    const std::string_view before = std::string_view(path).substr(0, start);
    const bool follows_word =
        before.ends_with("cu") || before.ends_with("cuda") || before.ends_with("cuda_v");
    const auto label = follows_word ? parse_cuda_label("cu" + path.substr(start, end - start)) : std::nullopt;
    if (label) return LabelledPath{std::string(before) + path.substr(end), label->cuda, label->has_minor};
    start = path.find_first_of("123456789", end);
  }
  return std::nullopt;
}

/// Builds of one library for several CUDA releases.
std::vector<Libraries> find_families(const Libraries& libraries) {
  std::map<std::string, Libraries> by_name;
  for (const Library* library : libraries) {
    if (const auto label = labelled_path(library->path)) by_name[label->family].push_back(library);
  }
  std::vector<Libraries> families;
  for (auto& entry : by_name) {
    if (entry.second.size() > 1) families.push_back(std::move(entry.second));
  }
  return families;
}

const Library* choose_main(const Libraries& with_code, const PackageRules& rules) {
  const auto merit = [&](const Library* library) {
    const auto rank = rules.main_rank(library->path);
    return std::tuple(rank.has_value(), -static_cast<int>(rank.value_or(0)),
                      !rules.vendored.matches(library->path), breadth(library->code), library->size);
  };
  const auto best = std::ranges::max_element(
      with_code, [&](const Library* a, const Library* b) { return merit(a) < merit(b); });
  return best == with_code.end() ? nullptr : *best;
}

bool links_where(const Library& library, bool (*is_wanted)(const std::string&)) {
  return std::ranges::any_of(library.elf.needed, is_wanted);
}

bool is_cuda_or_driver(const std::string& name) {
  return name.starts_with("libcuda.so") || is_cuda_library(name);
}

/// Such as TensorRT's. A side module that links one cannot be needed by users who only installed wheels.
bool is_in_no_wheel(const std::string& name) { return is_system_cuda_library(name); }

std::optional<int> newest_cuda_major(const std::vector<std::string>& sonames) {
  std::optional<int> newest;
  for (const std::string& soname : sonames) newest = std::max(newest, cuda_major_of_library(soname));
  return newest;
}

/// The libraries come best witness first.
std::optional<int> find_cuda_major(const Libraries& libraries) {
  for (const Library* library : libraries) {
    if (const auto linked = newest_cuda_major(library->elf.needed)) return linked;
    if (library->cuda) return library->cuda->major;
  }
  if (libraries.empty() || !libraries.front()->has_gpu_code) return std::nullopt;
  return newest_cuda_major(libraries.front()->named).value_or(libraries.front()->likely_cuda_major);
}

void set_cuda(WheelFacts& facts, const Libraries& libraries, const PackageContents& contents,
              const PackageRules& rules) {
  std::optional<int> major =
      contents.declared.cuda ? contents.declared.cuda->major : contents.named_cuda_major;
  if (!major) major = find_cuda_major(libraries);
  if (!major && contents.labelled_cuda) major = contents.labelled_cuda->major;
  if (!major) major = rules.cuda_major;
  if (major.value_or(0) == 0) return;
  std::vector<std::optional<MajorMinor>> releases{contents.declared.cuda};
  for (const Library* library : libraries) releases.push_back(library->cuda);
  releases.push_back(contents.labelled_cuda);
  const auto exact =
      std::ranges::find_if(releases, [&](const auto& release) { return release && release->major == major; });
  facts.cuda_minor_is_unknown = exact == releases.end();
  facts.cuda = exact == releases.end() ? MajorMinor{*major, 0} : *exact;
}

std::vector<LibraryCode> describe_alternatives(const Libraries& family) {
  std::vector<LibraryCode> alternatives;
  for (const Library* library : family) {
    const LabelledPath label = labelled_path(library->path).value_or(LabelledPath{});
    const MajorMinor cuda = label.has_minor ? label.cuda : library->cuda.value_or(label.cuda);
    if (library->has_gpu_code) alternatives.push_back({library->path, cuda, library->code});
  }
  std::ranges::sort(alternatives, [](const auto& a, const auto& b) { return a.cuda < b.cuda; });
  return alternatives;
}

std::vector<LibraryCode> describe_narrower(Libraries libraries, const GpuCode& general) {
  const auto includes = [](const auto& all, const auto& some) {
    return std::includes(all.begin(), all.end(), some.begin(), some.end());
  };
  libraries = libraries_where(libraries, [&](const Library& library) {
    return library.has_gpu_code &&
           !(includes(library.code.sass, general.sass) && includes(library.code.ptx, general.ptx));
  });
  std::ranges::stable_sort(libraries, [](auto* a, auto* b) { return a->size > b->size; });
  libraries.resize(std::min(libraries.size(), narrower_limit));
  std::vector<LibraryCode> narrower;
  for (const Library* library : libraries) narrower.push_back({library->path, library->cuda, library->code});
  return narrower;
}

void describe_files(WheelFacts& facts, const std::vector<std::string>& paths, const PackageRules& rules) {
  const auto is_identifier = [](std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, is_identifier_letter);
  };
  for (const std::string_view path : paths) {
    const std::string_view file = path.substr(path.rfind('/') + 1);
    if (file.starts_with("lib") && is_cuda_library(file)) facts.provides.emplace_back(file);
    const bool is_code = file.ends_with(".py") || file.ends_with(".so");
    const std::string_view top = path.substr(0, path.find_first_of("/."));
    const bool is_package = file.starts_with("__init__.") && top.size() + 1 + file.size() == path.size();
    if (is_code && (is_package || file == path) && is_identifier(top) && !contains(rules.unowned, top)) {
      facts.owns.emplace_back(top);
    }
  }
  sort_unique(facts.provides);
  sort_unique(facts.owns);
}

/// A package without compiled kernels may still make them at run time, or call NVIDIA's.
bool uses_gpu(const Libraries& required, const PackageContents& contents, const PackageRules& rules) {
  if (contents.declared.cuda || !contents.assemblers.empty() || rules.is_cuda_library_package) return true;
  return std::ranges::any_of(required, [&](const Library* library) {
    // A vendored FFmpeg can drive a GPU, and says nothing of the package around it.
    const bool speaks_for_package = rules.main.patterns.empty() && !rules.vendored.matches(library->path);
    return links_where(*library, is_cuda_or_driver) || (library->launches_kernels && speaks_for_package);
  });
}

bool links_foreign_torch(const Libraries& libraries, const std::vector<std::string>& paths,
                         const PackageRules& rules) {
  const auto links = [](const Library* library) { return links_where(*library, is_torch_library); };
  const auto is_torch = [&](const std::string& path) { return rules.torch_itself.matches(path); };
  return std::ranges::any_of(libraries, links) && std::ranges::none_of(paths, is_torch);
}

}  // namespace

WheelFacts facts_of_contents(const PackageContents& contents, const PackageRules& rules, ReadDepth depth) {
  WheelFacts facts{.evidence = Evidence::inspected};
  describe_files(facts, contents.paths, rules);
  Libraries all;
  for (const Library& library : contents.libraries) all.push_back(&library);
  Libraries required =
      libraries_where(all, [&](const Library& one) { return !rules.optional.matches(one.path); });
  const Library* main =
      choose_main(libraries_where(required, [](const Library& one) { return one.has_gpu_code; }), rules);
  std::ranges::stable_sort(required, [&](const Library* a, const Library* b) {
    return std::pair(a == main, a->size) > std::pair(b == main, b->size);
  });
  facts.is_gpu_build =
      !contents.declared.is_cpu_build && (main != nullptr || uses_gpu(required, contents, rules));
  facts.calls_itself_cpu_build = contents.declared.is_cpu_build;
  facts.links_torch = links_foreign_torch(required, contents.paths, rules);
  if (facts.links_torch && depth == ReadDepth::full) facts.torch_imports = needed_torch_symbols(required);
  if (!required.empty()) facts.cpu = required.front()->elf.cpu;
  if (facts.cpu.empty() && !contents.assemblers.empty()) facts.cpu = contents.assemblers.front().elf.cpu;

  // Which member of a family is loaded depends on the CUDA beside it, so none speaks for the wheel.
  for (const Libraries& family : find_families(required)) {
    if (contains(family, main)) facts.alternatives = describe_alternatives(family);
    required = libraries_where(required, [&](const Library& one) { return !contains(family, &one); });
  }
  required = libraries_where(required, [&](const Library& one) {
    return &one == main || main == nullptr || !links_where(one, is_in_no_wheel);
  });
  if (facts.is_gpu_build && facts.alternatives.empty()) {
    set_cuda(facts, required, contents, rules);
    if (main != nullptr) facts.general = main->code;
    facts.uses_zstandard = main != nullptr && main->uses_zstandard;
    facts.narrower = describe_narrower(all, facts.general);
  }
  for (const Library& assembler : contents.assemblers)
    facts.compilers.push_back({assembler.path, assembler.cuda});

  if (depth == ReadDepth::quick) return facts;
  facts.needed_libraries =
      facts.is_gpu_build ? needed_cuda_libraries(required, facts, rules) : std::vector<std::string>();
  if (main != nullptr) facts.glibc = main->elf.glibc;
  for (const Library* library : required) {
    // A program that the wheel carries can fail without the package failing to import.
    if (library->file_name().find(".so") != std::string::npos)
      facts.glibc = std::max(facts.glibc, library->elf.glibc);
  }
  return facts;
}

}  // namespace gpustack
