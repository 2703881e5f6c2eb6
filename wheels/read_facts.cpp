#include "wheels/read_facts.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "platforms/cuda_labels.h"
#include "platforms/cuda_libraries.h"
#include "platforms/torch_symbols.h"
#include "specs/file_name.h"
#include "specs/name.h"
#include "wheels/contents.h"
#include "wheels/member_bytes.h"
#include "wheels/member_tally.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

/// A quick read takes a library whole up to this compressed size, which is exact and costs little more.
constexpr std::uint64_t small_library_size = 4U << 20U;
/// Once the main library is known, a quick read spends no more than this on another.
constexpr std::uint64_t side_library_size = 64U << 20U;
constexpr std::uint64_t smallest_program_size = 16U << 10U;
constexpr std::uint64_t text_file_limit = 1U << 20U;
/// Real libraries inflate to less than ten times their size, and the largest real wheel to a few gigabytes.
constexpr std::uint64_t expansion_limit = 100;
constexpr std::uint64_t free_expansion = 64U << 20U;
constexpr std::uint64_t unpacked_limit = std::uint64_t{64} << 30U;
constexpr std::size_t library_limit = 20'000;

/// A file of a wheel or of an installed package that may have to be read.
struct PackageFile {
  std::string path;
  /// The bytes that must be fetched to read all of it.
  std::uint64_t cost = 0;
  std::function<std::unique_ptr<ByteSource>()> open;
  /// Says that all of it will be read.
  std::function<void()> expect = [] {};
  /// What an earlier read has left: one that stopped early, or the outcome of one that did not.
  std::shared_ptr<LibraryReader> unfinished;
  std::optional<Library> finished;
};

struct PackageFiles {
  std::vector<std::string> paths;
  std::vector<PackageFile> readable;
  std::optional<Version> version;
  std::string name;
};

bool is_shared_library(std::string_view file) {
  const std::size_t dot = file.rfind(".so");
  return dot != std::string_view::npos && (dot + 3 == file.size() || file[dot + 3] == '.') &&
         file.find_first_not_of(".0123456789", dot + 3) == std::string_view::npos;
}

bool may_be_read(std::string_view path, const PackageRules& rules) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  if (file.empty() || path.find(".dist-info/") != std::string_view::npos) return false;
  if (is_shared_library(file)) return !rules.is_cuda_library_package && !is_cuda_library(file);
  return path == rules.version_file ||
         (file.find('.') == std::string_view::npos && !rules.is_cuda_library_package);
}

template <class Read>
auto naming_faults(const std::string& subject, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", subject, error.what()), error.hints());
  }
}

DeclaredBuild read_declared_build(const PackageFiles& files, const PackageRules& rules) {
  for (const PackageFile& file : files.readable) {
    if (file.path != rules.version_file) continue;
    return naming_faults(file.path, [&] {
      return parse_version_file(file.open()->read_up_to(0, text_file_limit), rules.version_keys);
    });
  }
  return {};
}

/// Those that a rule names come first, since finding one lets a quick read pass over others.
std::vector<PackageFile*> reading_order(PackageFiles& files, const PackageRules& rules, ReadDepth depth) {
  std::vector<std::pair<std::size_t, PackageFile*>> ranked;
  for (PackageFile& file : files.readable) {
    const bool is_too_small = file.cost < smallest_program_size && file.path.find(".so") == std::string::npos;
    if (file.path == rules.version_file || (is_too_small && !rules.assemblers.matches(file.path))) continue;
    ranked.emplace_back(rules.main_rank(file.path).value_or(SIZE_MAX), &file);
  }
  if (ranked.size() > library_limit) {
    throw Error(fmt::format("it has more than {} libraries, which is the limit", library_limit));
  }
  // A glance is over soonest when the libraries that look like a GPU's come first, and then the largest.
  const auto place = [](const auto& entry) {
    const std::string path = lower(entry.second->path);
    return std::tuple(entry.first, path.find("cuda") == std::string::npos, ~entry.second->cost, entry.second);
  };
  if (depth == ReadDepth::glance) {
    std::ranges::sort(ranked, {}, place);
  } else {
    std::ranges::sort(ranked);
  }
  return transformed(ranked, [](const auto& entry) { return entry.second; });
}

std::optional<Library> read_file_as(PackageFile& file, LibraryRead how) {
  if (file.finished) return file.finished;
  std::shared_ptr<LibraryReader> reader = std::exchange(file.unfinished, nullptr);
  if (!reader) reader = std::make_shared<LibraryReader>(file.open());
  std::optional<Library> library = reader->read(how);
  if (library) library->path = file.path;
  if (how == LibraryRead::first_code) {
    file.unfinished = std::move(reader);
  } else {
    file.finished = library;
  }
  return library;
}

void read_libraries(PackageFiles& files, const PackageRules& rules, ReadDepth depth, LibraryRead how,
                    PackageContents& contents) {
  const bool is_quick = depth != ReadDepth::full;
  bool knows_main = false;
  bool is_settled = contents.declared.is_cpu_build;
  const std::vector<PackageFile*> order = reading_order(files, rules, depth);
  for (const PackageFile* file : order) {
    // Another file may be no program, which its first bytes show.
    if (!is_quick && !file->finished && !file->unfinished && is_shared_library(file->path)) file->expect();
  }
  for (PackageFile* file : order) {
    const bool is_assembler = rules.assemblers.matches(file->path);
    const bool is_minor = file->cost > side_library_size || !is_shared_library(file->path);
    const bool can_wait = is_settled || (knows_main && is_minor && !rules.main_rank(file->path));
    if (is_quick && can_wait && !(is_assembler && rules.main.matches(file->path))) continue;
    LibraryRead this_read = is_quick && file->cost <= small_library_size ? LibraryRead::whole : how;
    if (is_assembler) this_read = LibraryRead::banner;
    if (is_quick && this_read == LibraryRead::whole && file->cost > smallest_fetch) file->expect();
    auto library = naming_faults(file->path, [&] { return read_file_as(*file, this_read); });
    if (!library) continue;
    if (library->has_gpu_code || is_assembler) {
      knows_main = knows_main || rules.main_rank(file->path);
      is_settled = is_settled || depth == ReadDepth::glance || rules.main.matches(file->path);
    }
    (is_assembler ? contents.assemblers : contents.libraries).push_back(std::move(*library));
  }
}

WheelFacts read_package(PackageFiles& files, const PackageRules& rules, ReadDepth depth, LibraryRead how) {
  PackageContents contents{.declared = read_declared_build(files, rules)};
  read_libraries(files, rules, depth, how, contents);
  contents.paths = files.paths;
  if (depth != ReadDepth::full) contents.named_cuda_major = cuda_major_in_name(files.name);
  if (files.version) contents.labelled_cuda = cuda_of_version_label(files.version->local());
  return facts_of_contents(contents, rules, depth == ReadDepth::full ? depth : ReadDepth::quick);
}

std::vector<ZipMember> read_wheel_members(ByteSource& wheel) {
  std::vector<ZipMember> members = read_zip_directory(wheel);
  const auto check = [](std::string_view what, std::uint64_t size, std::uint64_t compressed_size) {
    if (size <= unpacked_limit && (size <= free_expansion || size / expansion_limit <= compressed_size))
      return;
    throw Error(fmt::format("{} would inflate from {} to {}, and the limits are {} times and {}", what,
                            size_in_words(compressed_size), size_in_words(size), expansion_limit,
                            size_in_words(unpacked_limit)));
  };
  std::uint64_t unpacked = 0;
  for (const ZipMember& member : members) {
    check(member.name, member.size, member.compressed_size);
    unpacked += member.size;
  }
  check("it", unpacked, wheel.size());
  return members;
}

/// "x-1.0.data/platlib/x/y.so" is installed as "x/y.so".
std::string installed_path(const std::string& member) {
  for (const std::string_view folder : {".data/platlib/", ".data/purelib/"}) {
    const std::size_t at = member.find(folder);
    if (at != std::string::npos && member.find('/') > at) return member.substr(at + folder.size());
  }
  return member;
}

std::vector<std::uint32_t> torch_exports_of(ByteSource& library) {
  return transformed(read_elf_symbols(library, is_torch_symbol).exported, TorchExports::digest_of);
}

std::optional<Version> installed_version(const std::vector<std::string>& files) {
  for (const std::string_view file : files) {
    const std::size_t end = file.find(".dist-info/");
    if (end == std::string_view::npos || file.find('/') < end) continue;
    const std::string_view stem = file.substr(0, end);
    return Version::parse(stem.substr(stem.rfind('-') + 1));
  }
  return std::nullopt;
}

}  // namespace

struct WheelReader::Files {
  PackageFiles files;
  PackageRules rules;
};

WheelReader::WheelReader(ByteSource& wheel, std::string file_name) : file_name_(std::move(file_name)) {
  const auto name = WheelName::parse(file_name_);
  PackageFiles files{.version = name ? std::optional(name->version) : std::nullopt,
                     .name = name ? name->name : ""};
  PackageRules rules = package_rules(files.name, files.version);
  naming_faults("cannot read " + file_name_, [&] {
    const std::vector<ZipMember> members = read_wheel_members(wheel);
    if (find_dist_info_member(members, "", "METADATA") == nullptr)
      throw Error("it has no .dist-info/METADATA, so it is not a wheel");
    for (const ZipMember& member : members) {
      files.paths.push_back(installed_path(member.name));
      if (!may_be_read(files.paths.back(), rules)) continue;
      files.readable.push_back({files.paths.back(), member.compressed_size,
                                [&wheel, member] { return std::make_unique<MemberBytes>(wheel, member); },
                                [&wheel, record = member.record] { wheel.expect(record); }});
    }
  });
  files_ = std::make_unique<Files>(Files{std::move(files), std::move(rules)});
}

WheelReader::~WheelReader() = default;

WheelFacts WheelReader::read(ReadDepth depth) {
  return naming_faults("cannot read " + file_name_, [&] {
    return read_package(files_->files, files_->rules, depth,
                        depth == ReadDepth::full ? LibraryRead::whole : LibraryRead::first_code);
  });
}

std::vector<std::uint32_t> read_torch_exports(ByteSource& wheel, std::string_view file_name) {
  return naming_faults(fmt::format("cannot read {}", file_name), [&] {
    std::vector<std::uint32_t> digests;
    for (const ZipMember& member : read_wheel_members(wheel)) {
      if (!is_torch_library(member.name.substr(member.name.rfind('/') + 1))) continue;
      MemberBytes library(wheel, member);
      library.allow_leaps(true);
      append(digests, torch_exports_of(library));
    }
    sort_unique(digests);
    return digests;
  });
}

FileSurvey survey_wheel(ByteSource& wheel, std::string_view file_name) {
  MemberTally tally;
  for (const ZipMember& member :
       naming_faults(fmt::format("cannot read {}", file_name), [&] { return read_zip_directory(wheel); }))
    tally.add(member.name, member.size);
  return tally.survey();
}

std::vector<std::string> read_inner_platform_tags(ByteSource& wheel, std::string_view file_name) {
  const std::string text = naming_faults(fmt::format("cannot read {}", file_name), [&] {
    const std::vector<ZipMember> members = read_wheel_members(wheel);
    const ZipMember* member = find_dist_info_member(members, project_of_wheel(file_name), "WHEEL");
    return member == nullptr ? std::string() : MemberBytes(wheel, *member).read_up_to(0, text_file_limit);
  });
  std::vector<std::string> tags;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("Tag:")) continue;
    for (const std::string_view tag : split(trim(line.substr(line.rfind('-') + 1)), '.'))
      tags.emplace_back(tag);
  }
  return tags;
}

WheelFacts read_installed_facts(std::string_view package, const fs::path& site_packages,
                                const std::vector<std::string>& files, LibraryRead how) {
  PackageFiles installed{.paths = files, .version = installed_version(files)};
  const PackageRules rules = package_rules(normalize_name(package), installed.version);
  for (const std::string& file : files) {
    if (!may_be_read(file, rules)) continue;
    const fs::path path = site_packages / file;
    std::error_code missing;
    const std::uint64_t size = fs::file_size(path, missing);
    if (!missing)
      installed.readable.push_back({file, size, [path] { return std::make_unique<FileBytes>(path); }});
  }
  return read_package(installed, rules, ReadDepth::full, how);
}

std::vector<std::uint32_t> read_torch_exports(const std::vector<fs::path>& files) {
  std::vector<std::uint32_t> digests;
  for (const fs::path& file : files) {
    if (!is_torch_library(file.filename())) continue;
    FileBytes library(file);
    append(digests, torch_exports_of(library));
  }
  sort_unique(digests);
  return digests;
}

}  // namespace gpustack
