#include "indexes/metadata/wheel_metadata.h"

#include <utility>

#include "base/text.h"
#include "base/url.h"
#include "specs/file_name.h"
#include "specs/metadata.h"
#include "system/sha256.h"
#include "wheels/zip_directory.h"

namespace gpustack {
namespace {

/// From a server that ignores ranges, this much of the file's end is kept as it streams by.
constexpr std::size_t kept_of_whole_file = std::size_t{2} << 20;

/// Build backends put .dist-info last, so one request for the end of the file usually brings both the
/// directory and METADATA. Between them lies RECORD, which like the directory grows with the number of
/// members.
std::uint64_t likely_tail_size(const PublishedFile& wheel) {
  constexpr std::uint64_t kilobyte = 1024;
  if (wheel.size == 0) return 64 * kilobyte;
  const std::uint64_t share = wheel.size / (wheel.name.ends_with("-any.whl") ? 16 : 64);
  return std::min(16 * kilobyte + share, 256 * kilobyte);
}

/// One run of a file's bytes.
struct Window {
  std::uint64_t offset = 0;
  std::string bytes;

  std::uint64_t end() const { return offset + bytes.size(); }
  bool holds(ByteRange range) const { return offset <= range.offset && range.end() <= end(); }
  std::string_view part(ByteRange range) const {
    return std::string_view(bytes).substr(range.offset - offset, range.size);
  }
};

/// Reads METADATA out of a remote zip, a request at a time. Each pending request keeps it alive.
class RemoteMetadata : public std::enable_shared_from_this<RemoteMetadata> {
 public:
  RemoteMetadata(HttpClient& http, PublishedFile wheel, Done<std::string> done)
      : http_(http),
        wheel_(std::move(wheel)),
        project_(project_of_wheel(wheel_.name)),
        done_(std::move(done)) {}

  void read_tail() {
    const std::uint64_t size = likely_tail_size(wheel_);
    // Some CDNs turn down "the last N bytes", so a known size is put to use.
    const std::string range = !uses_ranges_ ? ""
                              : wheel_.size == 0
                                  ? fmt::format("-{}", size)
                                  : fmt::format("{}-", wheel_.size - std::min(size, wheel_.size));
    tail_ = {};
    const auto keep_end = [self = shared_from_this()](std::uint64_t offset, std::string_view bytes) {
      Window& tail = self->tail_;
      if (tail.bytes.size() > 2 * kept_of_whole_file)
        tail.bytes.erase(0, tail.bytes.size() - kept_of_whole_file);
      tail.offset = offset - tail.bytes.size();
      tail.bytes += bytes;
      return true;
    };
    ask({.range = range, .on_data = keep_end},
        [this](const HttpResponse& response) { after_tail(response); });
  }

 private:
  void ask(HttpRequest request, std::function<void(const HttpResponse&)> next) {
    request.url = wheel_.url;
    http_.start(std::move(request), [self = shared_from_this(), next = std::move(next)](HttpResult result) {
      if (const Error* error = std::get_if<Error>(&result)) return self->done_(*error);
      try {
        next(std::get<HttpResponse>(result));
      } catch (const Error& error) {
        self->done_(Error(fmt::format("cannot read the wheel {}: {}", self->wheel_.url, error.what()),
                          error.hints()));
      }
    });
  }

  bool fails(const HttpResponse& response) {
    if (response.status == 200 || response.status == 206) return false;
    done_(status_error(wheel_.url, response.status));
    return true;
  }

  void after_tail(const HttpResponse& response) {
    if (may_refuse_range(response.status) && !std::exchange(asked_for_size_, true)) {
      const auto stop = [](std::uint64_t, std::string_view) { return false; };
      return ask({.range = "0-0", .on_data = stop}, [this](const HttpResponse& probe) {
        uses_ranges_ = !may_refuse_range(probe.status);
        if (uses_ranges_ && fails(probe)) return;
        wheel_.size = probe.whole_size().value_or(1);
        read_tail();
      });
    }
    if (!fails(response)) find_directory();
  }

  /// Goes on with `next` once the range has come. A server that sends everything is cut off after it.
  void read_range(ByteRange range, std::function<void(std::string)> next) {
    const auto window = std::make_shared<Window>(Window{range.offset, {}});
    const auto keep_range = [window, range](std::uint64_t offset, std::string_view bytes) {
      if (offset <= window->end() && window->end() < offset + bytes.size()) {
        window->bytes += bytes.substr(window->end() - offset, range.end() - window->end());
      }
      return offset + bytes.size() <= range.end();
    };
    ask({.range = uses_ranges_ ? fmt::format("{}-{}", range.offset, range.end() - 1) : "",
         .on_data = keep_range},
        [this, window, range, next = std::move(next)](const HttpResponse& response) {
          if (fails(response)) return;
          if (!window->holds(range)) throw Error("the server sent another part of it than was asked for");
          next(std::move(window->bytes));
        });
  }

  void extend_tail(std::uint64_t offset) {
    read_range({offset, tail_.offset - offset}, [this, offset](const std::string& bytes) {
      tail_ = {offset, bytes + tail_.bytes};
      find_directory();
    });
  }

  void find_directory() {
    ByteRange directory;
    try {
      directory = locate_zip_directory(tail_.bytes, tail_.end());
    } catch (const Error&) {
      // A long archive comment could be in the way.
      if (tail_.offset == 0 || tail_.bytes.size() >= zip_tail_size) throw;
      return extend_tail(tail_.end() - std::min<std::uint64_t>(tail_.end(), zip_tail_size));
    }
    if (tail_.holds(directory)) {
      const std::vector<ZipMember> members = parse_zip_directory(tail_.part(directory), directory.offset);
      const ZipMember* member = find_dist_info_member(members, project_, "METADATA");
      return member == nullptr ? done_("") : extract(*member);
    }
    if (const std::optional<ZipMember> member = member_in_last_entries(directory)) return extract(*member);
    extend_tail(directory.offset);
  }

  /// The end of a long directory usually lists METADATA, which saves fetching the rest.
  std::optional<ZipMember> member_in_last_entries(ByteRange directory) const {
    if (directory.end() <= tail_.offset) return std::nullopt;
    std::string_view entries = tail_.part({tail_.offset, directory.end() - tail_.offset});
    entries.remove_prefix(std::min(entries.find("PK\x01\x02"), entries.size()));
    try {
      const std::vector<ZipMember> members = parse_zip_directory(entries, directory.offset);
      const ZipMember* member = find_dist_info_member(members, project_, "METADATA");
      if (member != nullptr && project_of_wheel(member->name) == project_) return *member;
    } catch (const Error&) {
      // The signature was a coincidence, and the whole directory will tell.
      return std::nullopt;
    }
    return std::nullopt;
  }

  void extract(const ZipMember& member) {
    if (std::max(member.size, member.compressed_size) > metadata_size_limit) {
      throw Error(
          fmt::format("its METADATA is larger than the limit of {}", size_in_words(metadata_size_limit)));
    }
    if (tail_.holds(member.record))
      return done_(extract_zip_member(member, tail_.part(member.record), metadata_size_limit));
    tail_ = {};
    read_range(member.record, [this, member](const std::string& record) {
      done_(extract_zip_member(member, record, metadata_size_limit));
    });
  }

  HttpClient& http_;
  PublishedFile wheel_;
  std::string project_;
  Done<std::string> done_;
  Window tail_;
  bool asked_for_size_ = false;
  bool uses_ranges_ = true;
};

bool is_sound_sidecar(const HttpResponse& response, const PublishedFile& wheel) {
  if (response.status != 200) return false;
  if (!wheel.sidecar_sha256.empty()) return sha256(response.body) == wheel.sidecar_sha256;
  const Outcome<Metadata> parsed = outcome_of<Metadata>([&] { return Metadata::parse(response.body); });
  const Metadata* metadata = std::get_if<Metadata>(&parsed);
  return !response.may_be_cut && metadata != nullptr && metadata->defect.empty() &&
         metadata->name == project_of_wheel(wheel.name);
}

}  // namespace

std::string read_wheel_metadata(HttpClient& http, const PublishedFile& wheel) {
  const auto text = std::make_shared<std::optional<Outcome<std::string>>>();
  fetch_wheel_metadata(http, wheel, [text](Outcome<std::string> outcome) { *text = std::move(outcome); });
  while (!*text) http.wait();
  return value_or_throw(**text);
}

void fetch_wheel_metadata(HttpClient& http, const PublishedFile& wheel, Done<std::string> done) {
  if (!wheel.has_sidecar) return std::make_shared<RemoteMetadata>(http, wheel, std::move(done))->read_tail();
  http.start({.url = with_path_suffix(wheel.url, ".metadata"),
              .size_limit = metadata_size_limit,
              .accepts_compression = true},
             [&http, wheel, done = std::move(done)](HttpResult result) {
               auto* response = std::get_if<HttpResponse>(&result);
               if (response == nullptr) return done(std::get<Error>(result));
               if (is_sound_sidecar(*response, wheel)) return done(std::move(response->body));
               std::make_shared<RemoteMetadata>(http, wheel, done)->read_tail();
             });
}

}  // namespace gpustack
