// The block is a count, a table with a Row for each release, and then each release's text: its version
// unless that is packed, and its files. Numbers are as this machine stores them, as a cache is not carried
// about.
#include "resolver/project_page.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "specs/file_name.h"
#include "specs/specifier.h"

namespace gpustack {
namespace {

struct ReleaseRow {
  std::uint64_t packed_version;
  std::uint32_t offset;
  std::uint32_t file_count;
};

constexpr std::uint8_t yanked_flag = 1;
constexpr std::uint8_t sidecar_flag = 2;
constexpr std::uint8_t url_ends_in_name_flag = 4;

template <class Number>
void put_number(std::string& block, Number number) {
  block.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class Number>
Number take_number(std::string_view& block) {
  Number number{};
  block.remove_prefix(block.copy(reinterpret_cast<char*>(&number), sizeof number));
  return number;
}

void put_text(std::string& block, std::string_view text) {
  put_number(block, static_cast<std::uint16_t>(text.size()));
  block += text;
}

std::string_view take_text(std::string_view& block) {
  const auto size = take_number<std::uint16_t>(block);
  const std::string_view text = block.substr(0, size);
  block.remove_prefix(text.size());
  return text;
}

std::size_t text_size_of(const PublishedFile& file) {
  return file.name.size() + file.url.size() + file.sha256.size() + file.other_digest.size() +
         file.requires_python.size() + file.sidecar_sha256.size();
}

void put_file(std::string& block, const PublishedFile& file) {
  const std::string_view url = file.url;
  const bool ends_in_name = url.ends_with(file.name);
  put_number(block, static_cast<std::uint8_t>((file.yanked ? yanked_flag : 0) |
                                              (file.has_sidecar ? sidecar_flag : 0) |
                                              (ends_in_name ? url_ends_in_name_flag : 0)));
  put_text(block, file.name);
  put_text(block, url.substr(0, url.size() - (ends_in_name ? file.name.size() : 0)));
  put_text(block, file.sha256.empty() ? file.other_digest : file.sha256);
  put_text(block, file.requires_python);
  put_text(block, file.sidecar_sha256);
  put_number(block, file.size);
  put_number(block, file.upload_time);
}

std::optional<PublishedFile> take_file(std::string_view& block,
                                       const std::function<bool(std::string_view)>& is_wanted) {
  const auto flags = take_number<std::uint8_t>(block);
  const std::string_view name = take_text(block);
  const std::string_view url = take_text(block);
  const std::string_view digest = take_text(block);
  const bool is_sha256 = !digest.starts_with("sha");
  const std::string_view requires_python = take_text(block);
  const std::string_view sidecar_sha256 = take_text(block);
  const auto size = take_number<std::uint64_t>(block);
  const auto upload_time = take_number<std::int64_t>(block);
  if (!is_wanted(name)) return std::nullopt;
  return PublishedFile{.name = std::string(name),
                       .url = std::string(url).append((flags & url_ends_in_name_flag) != 0 ? name : ""),
                       .sha256 = std::string(is_sha256 ? digest : ""),
                       .size = size,
                       .upload_time = upload_time,
                       .requires_python = std::string(requires_python),
                       .yanked = (flags & yanked_flag) != 0,
                       .has_sidecar = (flags & sidecar_flag) != 0,
                       .sidecar_sha256 = std::string(sidecar_sha256),
                       .other_digest = std::string(is_sha256 ? "" : digest)};
}

/// Reads the versions in one project's file names. A page repeats both "name-version-" and the tags many
/// times, and a wheel's name is good if both halves were, so few names are parsed.
class FileVersions {
 public:
  explicit FileVersions(std::string_view project) : project_(project) {}

  std::optional<Version> version_of(const PublishedFile& file) {
    const std::string_view name = file.name;
    if (!file.is_wheel()) return sdist_version(name, project_);
    const std::string_view head = name.substr(0, name.find('-', name.find('-') + 1));
    const std::string_view tags = name.substr(head.size());
    if (head == last_head_ && good_tags_.contains(tags)) return last_version_;
    const std::optional<WheelName> wheel = WheelName::parse(name);
    if (!wheel || wheel->name != project_) return std::nullopt;
    good_tags_.insert(tags);
    last_head_ = head;
    last_version_ = wheel->version;
    return last_version_;
  }

 private:
  std::string_view project_;
  std::string_view last_head_;
  Version last_version_;
  std::unordered_set<std::string_view> good_tags_;
};

/// Only the file itself can tell which of its hashes is true. Nothing where no file has two.
std::optional<std::vector<PublishedFile>> with_rival_hashes_merged(const std::vector<PublishedFile>& files) {
  std::unordered_map<std::string_view, std::size_t> first_at(files.size());
  std::optional<std::vector<PublishedFile>> merged;
  for (std::size_t at = 0; at < files.size(); ++at) {
    if (files[at].sha256.empty()) continue;
    const std::size_t first = first_at.try_emplace(files[at].url, at).first->second;
    if (files[first].sha256 == files[at].sha256) continue;
    if (!merged) merged = files;
    PublishedFile& kept = (*merged)[first];
    if (!kept.has_rival_hashes()) kept.other_digest = "sha256=" + std::exchange(kept.sha256, "");
    kept.other_digest += "," + files[at].sha256;
    (*merged)[at].name.clear();
  }
  return merged;
}

std::string encode_page(std::string_view project, const std::vector<PublishedFile>& files) {
  std::vector<std::pair<Version, const PublishedFile*>> sorted;
  sorted.reserve(files.size());
  FileVersions versions(project);
  std::size_t size = 0;
  for (const PublishedFile& file : files) {
    if (text_size_of(file) > UINT16_MAX) continue;
    if (std::optional<Version> version = versions.version_of(file))
      sorted.emplace_back(std::move(*version), &file);
    size += text_size_of(file);
  }
  std::ranges::stable_sort(sorted, [](const auto& a, const auto& b) { return a.first > b.first; });
  const auto starts_release = [&](std::size_t at) {
    return at == 0 || sorted[at].first != sorted[at - 1].first;
  };
  std::uint32_t count = 0;
  for (std::size_t at = 0; at < sorted.size(); ++at) count += starts_release(at) ? 1 : 0;

  std::string block;
  block.reserve(size + count * sizeof(ReleaseRow));
  put_number(block, count);
  block.resize(sizeof count + count * sizeof(ReleaseRow));
  std::size_t row_offset = sizeof count;
  for (std::size_t at = 0; at < sorted.size(); row_offset += sizeof(ReleaseRow)) {
    const Version& version = sorted[at].first;
    ReleaseRow row = {version.packed(), static_cast<std::uint32_t>(block.size()), 0};
    if (row.packed_version == 0) put_text(block, version.to_string());
    do {
      put_file(block, *sorted[at++].second);
      ++row.file_count;
    } while (at < sorted.size() && !starts_release(at));
    std::memcpy(block.data() + row_offset, &row, sizeof row);
  }
  return block;
}

}  // namespace

bool PublishedFile::admits_python(const Version& python) const {
  return Specifiers::parse_published(requires_python).value_or(Specifiers()).lower_bounds().contains(python);
}

ProjectPage::ProjectPage(std::string_view project, const std::vector<PublishedFile>& files) {
  const auto merged = with_rival_hashes_merged(files);
  const auto block = std::make_shared<const std::string>(encode_page(project, merged ? *merged : files));
  *this = ProjectPage(block, *block);
}

ProjectPage::ProjectPage(std::shared_ptr<const void> owner, std::string_view bytes)
    : owner_(std::move(owner)), bytes_(bytes) {
  std::string_view table = bytes_;
  const auto count = take_number<std::uint32_t>(table);
  versions_.reserve(count);
  while (versions_.size() < count) {
    const auto row = take_number<ReleaseRow>(table);
    std::string_view text = bytes_.substr(row.offset);
    versions_.push_back(row.packed_version != 0 ? Version::from_packed(row.packed_version)
                                                : Version::parse(take_text(text)).value_or(Version()));
  }
}

std::vector<PublishedFile> ProjectPage::files(std::size_t release) const {
  return files(release, [](std::string_view) { return true; });
}

std::vector<PublishedFile> ProjectPage::files(std::size_t release,
                                              const std::function<bool(std::string_view)>& is_wanted) const {
  std::string_view table = bytes_.substr(sizeof(std::uint32_t) + release * sizeof(ReleaseRow));
  const auto row = take_number<ReleaseRow>(table);
  std::string_view text = bytes_.substr(row.offset);
  if (row.packed_version == 0) take_text(text);
  std::vector<PublishedFile> files;
  for (std::uint32_t count = 0; count < row.file_count && !text.empty(); ++count) {
    if (auto file = take_file(text, is_wanted)) files.push_back(std::move(*file));
  }
  return files;
}

}  // namespace gpustack
