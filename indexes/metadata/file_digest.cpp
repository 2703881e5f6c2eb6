#include "indexes/metadata/file_digest.h"

#include "base/activity.h"
#include "indexes/metadata/source_archive.h"
#include "system/sha256.h"
#include "wheels/zip_directory.h"

namespace gpustack {

std::string compute_file_digest(HttpClient& http, const PublishedFile& file, Reporter& reporter) {
  const bool is_tarball = file.name.ends_with(".tar.gz");
  Sha256 digest;
  std::optional<LongSha> other;
  if (!file.other_digest.empty() && !file.has_rival_hashes())
    other.emplace(file.other_digest.substr(0, file.other_digest.find('=')));
  std::uint64_t size = 0;
  SourceDownload tarball;
  std::string tail;

  const auto checking = [&](const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      throw Error(fmt::format("cannot compute the hash of {}: {}", file.url, error.what()));
    }
  };
  const auto add = [&](std::uint64_t, std::string_view bytes) {
    digest.add(bytes);
    if (other) other->add(bytes);
    size += bytes.size();
    if (is_tarball) checking([&] { tarball.add(bytes); });
    if (tail.size() > 16 * zip_tail_size) tail.erase(0, tail.size() - zip_tail_size);
    tail += bytes;
    return true;
  };
  Activity hashing(reporter,
                   fmt::format("Hashing {}, as its index gives {}", file.name,
                               file.has_rival_hashes() ? "several hashes" : "no SHA-256"),
                   "file");
  const int status = http.fetch({.url = file.url, .on_data = add, .activity = &hashing}).status;
  if (status != 200) throw status_error(file.url, status);
  std::string sha256 = digest.finish();
  if (const std::string found = other ? other->finish() : sha256;
      !file.other_digest.empty() && file.other_digest.find(found) == std::string::npos) {
    throw Error(fmt::format("{} has the wrong hash: it has {}, and the index says {}", file.url, found,
                            file.other_digest));
  }
  if (is_tarball) checking([&] { tarball.files(); });
  if (file.is_wheel() || file.name.ends_with(".zip")) checking([&] { locate_zip_directory(tail, size); });
  return sha256;
}

}  // namespace gpustack
