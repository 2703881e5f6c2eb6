#include "indexes/metadata/source_archive.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "indexes/metadata/source_tally.h"
#include "indexes/metadata/wheel_metadata.h"
#include "system/archive.h"

namespace gpustack {
namespace {

constexpr std::uint64_t packed_size_limit = std::uint64_t{1} << 30;
constexpr std::uint64_t unpacked_size_limit = std::uint64_t{2} << 30;

/// A member's path from the project's own folder. Nothing for one outside it.
std::optional<std::string> path_in_project(std::string_view path, const std::string& subdirectory) {
  if (path.starts_with("./")) path.remove_prefix(2);
  path.remove_prefix(path.find('/') + 1);
  const std::string folder =
      subdirectory.empty() || subdirectory.ends_with('/') ? subdirectory : subdirectory + '/';
  return path.starts_with(folder) ? std::optional(std::string(path.substr(folder.size()))) : std::nullopt;
}

/// Where the content of the file at this path belongs, or null.
std::optional<std::string>* place_for(const std::string& path, SourceFiles& files) {
  if (path == "PKG-INFO") return &files.pkg_info;
  if (path == "pyproject.toml") return &files.pyproject;
  // It lies at the top or in a folder such as src. One further down is a vendored package's.
  if (std::ranges::count(path, '/') > 2) return nullptr;
  if (path.ends_with(".egg-info/PKG-INFO") && !files.requires_txt) files.requires_txt.emplace();
  return path.ends_with(".egg-info/requires.txt") ? &files.requires_txt : nullptr;
}

/// `files` keeps what was found before any Error.
void collect_source_files(const Descriptor& archive, const std::string& subdirectory, SourceFiles& files) {
  ArchiveReader reader(archive);
  SourceTally tally;
  std::uint64_t room = unpacked_size_limit;
  while (const auto member = reader.next_file()) {
    if (member->size > room)
      throw Error(fmt::format("it unpacks to more than the limit of {}", size_in_words(unpacked_size_limit)));
    room -= member->size;
    const std::optional<std::string> path = path_in_project(member->path, subdirectory);
    if (!path) continue;
    std::optional<std::string>* place = place_for(*path, files);
    if (place != nullptr && member->size > metadata_size_limit)
      throw Error(
          fmt::format("its metadata is larger than the limit of {}", size_in_words(metadata_size_limit)));
    if (place != nullptr) *place = reader.content();
    tally.add(*path, member->size, [&] { return place != nullptr ? **place : reader.content(); });
  }
  files.survey = tally.survey();
}

}  // namespace

SourceFiles read_source_archive(const Descriptor& archive, const std::string& subdirectory) {
  SourceFiles files;
  collect_source_files(archive, subdirectory, files);
  return files;
}

void SourceDownload::add(std::string_view bytes) {
  if (!file_) file_ = Descriptor::in_memory("");
  const auto size = static_cast<std::uint64_t>(::lseek(file_.number(), 0, SEEK_END));
  if (size + bytes.size() > packed_size_limit)
    throw Error(fmt::format("it is larger than the limit of {}", size_in_words(packed_size_limit)));
  if (!file_.write(bytes)) throw file_error("write", "a file in memory");
}

std::optional<std::string> SourceDownload::early_pkg_info() const {
  SourceFiles files;
  try {
    collect_source_files(file_, {}, files);
  } catch (const Error&) {
    // The rest is still to come.
  }
  return files.pkg_info;
}

}  // namespace gpustack
