#include "recipes/build/inspection.h"

#include <set>

#include "base/quoting.h"
#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "platforms/package_rules.h"
#include "recipes/build/prerequisites.h"
#include "recipes/format/toolchain.h"
#include "specs/metadata.h"
#include "wheels/elf.h"
#include "wheels/read_facts.h"

namespace gpustack {
namespace {

constexpr std::size_t largest_unpacked_library = std::size_t{512} << 20;

class WheelInspection {
 public:
  WheelInspection(const fs::path& wheel, const BuildRequest& request)
      : request_(request), identity_(request.identity), file_name_(wheel.filename().string()), bytes_(wheel) {
    // A wheel is built for the machine that it is built on, whatever glibc the lock assumed.
    const auto glibc = glibc_that_must_run(identity_);
    for (Target target : request.targets) {
      target.platform.glibc = glibc.value_or(target.platform.glibc);
      target.glibc_is_known = true;
      targets_.push_back(target);
    }
    members_ = read_zip_directory(bytes_);
  }

  std::variant<AcceptedWheel, Refusal> verdict() {
    if (auto fault = label_fault()) return *fault;
    WheelFacts facts = WheelReader(bytes_, file_name_).read(ReadDepth::full);
    const std::string remark = facts.has_gpu_code() ? "" : reason_for_no_code(facts);
    if (auto fault = code_fault(facts, /*needs_code=*/remark.empty())) return *fault;
    if (auto fault = library_fault(facts)) return *fault;
    if (auto fault = link_fault()) return *fault;
    return AcceptedWheel{facts, remark};
  }

 private:
  std::string content_of(const ZipMember& member) {
    return extract_zip_member(member, bytes_.read(member.record.offset, member.record.size),
                              largest_unpacked_library);
  }

  std::optional<Refusal> label_fault() {
    const auto name = WheelName::parse(file_name_);
    if (!name) return Refusal{"does not have a wheel's file name"};
    const ZipMember* member = find_dist_info_member(members_, name->name, "METADATA");
    if (member == nullptr) return Refusal{"has no METADATA"};
    const Metadata metadata = Metadata::parse(content_of(*member));
    for (const auto& [package, version] :
         {std::pair(name->name, name->version), std::pair(metadata.name, metadata.version)}) {
      // A build may add a label such as +cu130.
      if (package != identity_.package ||
          (version != identity_.version && version.without_local() != identity_.version))
        return Refusal{
            fmt::format("calls itself {} {}, not {}", package, version.to_string(), identity_.name())};
    }
    if (!WheelTags(targets_[0].platform).priority(*name)) {
      return Refusal{
          fmt::format("is not tagged for Python {} on {}", identity_.python.to_string(), identity_.cpu)};
    }
    return std::nullopt;
  }

  /// Why a wheel with no GPU code is fine. Empty where it is not, as with a recipe that was written to
  /// make some.
  std::string reason_for_no_code(const WheelFacts& facts) {
    if (!request_.survey) return {};
    const SourceSurvey& source = *request_.survey;
    const bool ships_kernels = survey_wheel(bytes_, file_name_).cuda_sources > 0;
    if (source.has_cuda_sources ? ships_kernels && (source.compiles_at_run_time || facts.cpu.empty())
                                : source.compiles_at_run_time && request_.recipe.needs_toolkit())
      return "holds no GPU code yet: it compiles its kernels at run time, and needs nvcc then";
    if (source.has_cuda_sources && source.names_cuda) return {};
    if (source.has_cuda_sources) return "holds no GPU code: its build makes no use of its CUDA sources";
    return facts.cpu.empty() ? "holds no GPU code: it is pure Python" : "holds no GPU code: it is C++ only";
  }

  Refusal failure_to_make_code() const {
    Refusal refusal{"holds no GPU code, though its source has CUDA kernels"};
    refusal.hints = {
        fmt::format("find in its build files what turns CUDA on, and set that for {} under "
                    "[tool.uv.extra-build-variables] or [tool.uv.config-settings-package]",
                    identity_.package),
        "to use it on the CPU, add to gpu-stack.toml: allow-cpu = " + toml_strings({identity_.package})};
    return refusal;
  }

  std::optional<Refusal> code_fault(WheelFacts facts, bool needs_code) const {
    if (needs_code && !facts.has_gpu_code() && request_.survey) return failure_to_make_code();
    // The verdict on its CPU and glibc holds all the same.
    facts.is_gpu_build |= !needs_code;
    for (const Target& target : targets_) {
      if (const auto misfit = find_misfit(facts, target)) return Refusal{misfit->reason};
    }
    if (needs_code && !facts.has_gpu_code()) return Refusal{"holds no GPU code"};
    if (facts.cuda && facts.cuda->major != identity_.cuda.major) {
      return Refusal{fmt::format("is built for CUDA {}, not {}", facts.cuda->major, identity_.cuda.major)};
    }
    if (facts.links_torch && !request_.recipe.links_torch) {
      return Refusal{fmt::format("links to a {} that is not the locked one", torch_name()),
                     {"set `links-torch = true` in the recipe"}};
    }
    return std::nullopt;
  }

  std::optional<Refusal> library_fault(const WheelFacts& facts) const {
    std::vector<std::string> missing;
    for (const std::string& soname : facts.needed_libraries.value_or(std::vector<std::string>())) {
      const auto provider = library_provider(soname, identity_.cuda.major);
      const bool is_locked = provider && request_.locked.contains(provider->name);
      if (!is_locked && !contains(request_.accounted_libraries, soname)) missing.push_back(soname);
    }
    if (missing.empty()) return std::nullopt;
    return Refusal{
        fmt::format("loads {}, which the lock does not provide", list_in_words(missing)),
        {"add the library to the recipe's `libraries`, or its wheel to the project's dependencies"}};
  }

  /// Libraries that the build made, and that will be gone with its work folder.
  std::set<std::string> libraries_only_in_work_folder() const {
    std::set<std::string> names;
    for (const char* part : {"source", "build", "prefix"}) {
      std::error_code absent;
      for (const auto& entry : fs::recursive_directory_iterator(work_folder(identity_) / part, absent)) {
        const std::string name = entry.path().filename().string();
        if (name.starts_with("lib") && name.find(".so") != name.npos && !is_cuda_library(name))
          names.insert(name);
      }
    }
    for (const ZipMember& member : members_) names.erase(std::string(split(member.name, '/').back()));
    return names;
  }

  /// Any other library, such as one of the system's, may define any symbol.
  bool is_known_library(const std::string& soname) const {
    static const PathPatterns runtime{known_toolchain().runtime_libraries};
    return runtime.matches(soname) || is_cuda_library(soname) || is_torch_library(soname) ||
           std::ranges::any_of(
               members_, [&](const ZipMember& member) { return split(member.name, '/').back() == soname; });
  }

  /// It is in the project's own C++ namespace. Another locked part of the project may be loaded first, and
  /// have it.
  bool is_own_symbol(std::string_view symbol) const {
    const std::string project(split(identity_.package, '-').front());
    const auto is_other_part = [&](const auto& locked) {
      return locked.first != identity_.package && split(locked.first, '-').front() == project;
    };
    const auto is_in = [&](const std::string& space) {
      const std::string name = std::to_string(space.size()) + space;
      return symbol.starts_with("_ZN" + name) || symbol.starts_with("_ZNK" + name);
    };
    return is_in(replace_all(identity_.package, "-", "_")) ||
           (is_in(project) && std::ranges::none_of(request_.locked, is_other_part));
  }

  std::optional<Refusal> link_fault() {
    const std::set<std::string> left = libraries_only_in_work_folder();
    std::set<std::string> defined;
    std::map<std::string, std::string> importers;
    for (const ZipMember& member : members_) {
      if (member.name.find(".so") == std::string::npos) continue;
      // It may define anything.
      if (member.size > largest_unpacked_library) return std::nullopt;
      const std::string content = content_of(member);
      MemoryBytes library(content);
      const std::optional<ElfFile> elf = read_elf(library);
      if (!elf) continue;
      for (const std::string& needed : elf->needed) {
        if (!left.contains(needed)) continue;
        return Refusal{fmt::format("lacks {}, which the build made and {} loads", needed, member.name),
                       {"add a step to the recipe that copies the library into the package"}};
      }
      const bool loads_strangers = !std::ranges::all_of(
          elf->needed, [&](const std::string& soname) { return is_known_library(soname); });
      const ElfSymbols symbols =
          read_elf_symbols(library, [](std::string_view name) { return name.starts_with("_Z"); });
      defined.insert(symbols.exported.begin(), symbols.exported.end());
      for (const std::string& symbol : symbols.imported) {
        if (!loads_strangers && is_own_symbol(symbol)) importers.emplace(symbol, member.name);
      }
    }
    for (const auto& [symbol, importer] : importers) {
      if (defined.contains(symbol)) continue;
      return Refusal{
          fmt::format("cannot be loaded: {} needs {}, which the build did not compile", importer, symbol),
          {"a file was left out, as when the source has no kernels for this GPU; `c++filt` spells the name "
           "out"}};
    }
    return std::nullopt;
  }

  const BuildRequest& request_;
  const BuildIdentity& identity_;
  std::string file_name_;
  FileBytes bytes_;
  std::vector<Target> targets_;
  std::vector<ZipMember> members_;
};

}  // namespace

std::variant<AcceptedWheel, Refusal> inspect_built_wheel(const fs::path& wheel, const BuildRequest& request) {
  try {
    return WheelInspection(wheel, request).verdict();
  } catch (const Error& damage) {
    return Refusal{fmt::format("cannot be read: {}", damage.what())};
  }
}

}  // namespace gpustack
