#include "system/http/file_url.h"

#include "base/text.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

/// The first offset, and the one past the last.
std::pair<std::uint64_t, std::uint64_t> bounds_of_range(std::string_view range, std::uint64_t size) {
  const std::size_t dash = range.find('-');
  const std::optional<std::uint64_t> first = parse_number(range.substr(0, dash));
  const std::optional<std::uint64_t> second = parse_number(range.substr(dash + 1));
  if (!first) return {size - std::min(second.value_or(size), size), size};
  return {*first, second && *second < size ? *second + 1 : size};
}

HttpResponse read_local_file(const fs::path& path, const HttpRequest& request) {
  HttpResponse response = {.status = 404, .url = request.url};
  if (!fs::exists(path)) return response;
  const MappedFile file(path);
  const std::uint64_t size = file.bytes().size();
  const auto [start, end] = bounds_of_range(request.range, size);
  response.status = request.range.empty() ? 200 : start < end ? 206 : 416;
  if (response.status == 416) return response;
  response.headers["content-length"] = std::to_string(end - start);
  if (response.status == 206)
    response.headers["content-range"] = fmt::format("bytes {}-{}/{}", start, end - 1, size);

  if (request.on_data) {
    constexpr std::uint64_t piece = std::uint64_t{256} << 10;
    for (std::uint64_t at = start; at < end; at += piece) {
      if (!request.on_data(at, file.bytes().substr(at, std::min(piece, end - at)))) break;
    }
  } else if (end - start > request.size_limit) {
    throw Error(
        fmt::format("{} is larger than the limit of {}", path.string(), size_in_words(request.size_limit)));
  } else {
    response.body = file.bytes().substr(start, end - start);
  }
  return response;
}

}  // namespace

std::string file_url_of(const fs::path& path) {
  return "file://" + percent_encode(fs::absolute(path).lexically_normal().string(), "/");
}

std::optional<fs::path> path_of_file_url(std::string_view url) {
  if (!url.starts_with("file:")) return std::nullopt;
  url = without_fragment(url.substr(5));
  if (url.starts_with("//")) url.remove_prefix(std::min(url.find('/', 2), url.size()));
  return percent_decode(url);
}

HttpResult serve_local_file(const fs::path& path, const HttpRequest& request) {
  try {
    return read_local_file(path, request);
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

}  // namespace gpustack
