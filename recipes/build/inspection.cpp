#include "recipes/build/inspection.h"

#include <set>

#include "base/text.h"
#include "platforms/cuda_libraries.h"
#include "platforms/fit.h"
#include "platforms/frameworks.h"
#include "recipes/build/prerequisites.h"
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

  std::variant<WheelFacts, Refusal> verdict() {
    if (auto fault = label_fault()) return *fault;
    WheelFacts facts = read_wheel_facts(bytes_, file_name_, ReadDepth::full);
    if (auto fault = code_fault(facts)) return *fault;
    if (auto fault = library_fault(facts)) return *fault;
    if (auto fault = left_behind_fault()) return *fault;
    return facts;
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

  std::optional<Refusal> code_fault(const WheelFacts& facts) const {
    for (const Target& target : targets_) {
      if (const auto misfit = find_misfit(facts, target)) return Refusal{misfit->reason};
    }
    if (facts.general == GpuCode() && facts.alternatives.empty()) return Refusal{"holds no GPU code"};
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

  std::optional<Refusal> left_behind_fault() {
    const std::set<std::string> left = libraries_only_in_work_folder();
    if (left.empty()) return std::nullopt;
    for (const ZipMember& member : members_) {
      if (member.name.find(".so") == std::string::npos || member.size > largest_unpacked_library) continue;
      const std::string content = content_of(member);
      MemoryBytes library(content);
      for (const std::string& needed : read_elf(library).value_or(ElfFile()).needed) {
        if (!left.contains(needed)) continue;
        return Refusal{fmt::format("lacks {}, which the build made and {} loads", needed, member.name),
                       {"add a step to the recipe that copies the library into the package"}};
      }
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

std::variant<WheelFacts, Refusal> inspect_built_wheel(const fs::path& wheel, const BuildRequest& request) {
  try {
    return WheelInspection(wheel, request).verdict();
  } catch (const Error& damage) {
    return Refusal{fmt::format("cannot be read: {}", damage.what())};
  }
}

}  // namespace gpustack
