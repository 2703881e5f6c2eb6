#include "system/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <locale.h>
#include <unistd.h>
#include <vector>

namespace gpustack {
namespace {

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

const char* cause_in(archive* handle) {
  const char* cause = archive_error_string(handle);
  return cause != nullptr ? cause : "it ends early";
}

/// libarchive converts members' names to the thread's locale. In "C" it leaves a tar's as they are, but loses
/// a zip's unless they are ASCII. In UTF-8 it composes accents, so only a zip is read in that.
class Utf8Locale {
 public:
  Utf8Locale() : utf8_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(::uselocale(utf8_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    ::uselocale(before_);
    if (utf8_ != nullptr) ::freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t before_;
};

}  // namespace

struct ArchiveReader::State {
  std::optional<Utf8Locale> locale;
  ArchiveHandle reader{archive_read_new(), archive_read_free};
  archive_entry* entry = nullptr;

  Error damage() const {
    return Error(
        fmt::format("it is damaged, cut short, or no tar or zip archive: {}", cause_in(reader.get())));
  }

  bool next() {
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return false;
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || archive_entry_pathname(entry) == nullptr)
      throw damage();
    return true;
  }
};

ArchiveReader::ArchiveReader(const Descriptor& file) : state_(std::make_unique<State>()) {
  archive* reader = state_->reader.get();
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                             archive_read_support_filter_xz, archive_read_support_filter_zstd,
                             archive_read_support_format_tar, archive_read_support_format_zip_seekable})
    support(reader);
  // Reading on past the tar's last member shows whether the compressed stream is whole.
  archive_read_set_options(reader, "tar:read_concatenated_archives");

  std::string start(2, '\0');
  if (::pread(file.number(), start.data(), start.size(), 0) > 0 && start == "PK") state_->locale.emplace();
  ::lseek(file.number(), 0, SEEK_SET);
  if (archive_read_open_fd(reader, file.number(), 64 << 10) != ARCHIVE_OK) throw state_->damage();
}

ArchiveReader::~ArchiveReader() = default;

std::optional<ArchiveReader::Member> ArchiveReader::next_file() {
  while (state_->next()) {
    if (archive_entry_filetype(state_->entry) == AE_IFREG)
      return Member{archive_entry_pathname(state_->entry),
                    static_cast<std::uint64_t>(archive_entry_size(state_->entry))};
  }
  return std::nullopt;
}

std::string ArchiveReader::content() {
  std::string bytes(static_cast<std::size_t>(archive_entry_size(state_->entry)), '\0');
  if (archive_read_data(state_->reader.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw state_->damage();
  return bytes;
}

void ArchiveReader::unpack(const fs::path& folder) {
  create_directories(folder);
  // libarchive refuses every link on the way to a member, so the folder's own path must have none.
  const std::string root = canonical(folder).string() + '/';
  const ArchiveHandle disk(archive_write_disk_new(), archive_write_free);
  archive_write_disk_set_options(
      disk.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
  while (state_->next()) {
    archive_entry* entry = state_->entry;
    const std::string name = archive_entry_pathname(entry);
    const auto kind = archive_entry_filetype(entry);
    if (const char* original = archive_entry_hardlink(entry)) {
      archive_entry_copy_hardlink(entry, (root + original).c_str());
    } else if (kind != AE_IFREG && kind != AE_IFDIR && kind != AE_IFLNK) {
      continue;
    }
    archive_entry_copy_pathname(entry, (root + name).c_str());
    // A build must be able to write there, and we to remove it.
    archive_entry_set_perm(entry, archive_entry_perm(entry) | (kind == AE_IFDIR ? 0700 : 0600));
    if (archive_read_extract2(state_->reader.get(), entry, disk.get()) != ARCHIVE_OK)
      throw Error(fmt::format("{}: {}", name, cause_in(state_->reader.get())));
  }
}

fs::path unpack_source_tree(const fs::path& archive, const fs::path& folder) {
  const Descriptor file = Descriptor::open_to_read(archive);
  try {
    ArchiveReader(file).unpack(folder);
  } catch (const Error& fault) {
    throw Error(fmt::format("cannot unpack {}: {}", archive.filename().string(), fault.what()));
  }
  const std::vector<fs::directory_entry> top(fs::directory_iterator(folder), {});
  return top.size() == 1 && is_directory(top[0].symlink_status()) ? top[0].path() : folder;
}

}  // namespace gpustack
