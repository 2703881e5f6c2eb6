#include <array>

#include "base/text.h"
#include "base/url.h"
#include "system/http/client.h"

namespace gpustack {

std::string_view HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::uint64_t HttpResponse::offset() const {
  if (status != 206) return 0;
  std::string_view range = header("content-range");
  range = range.substr(0, range.find('-'));
  return parse_number(range.substr(range.find_last_of(" =") + 1)).value_or(0);
}

std::optional<std::uint64_t> HttpResponse::whole_size() const {
  const std::string_view range = header("content-range");
  return parse_number(range.empty() ? header("content-length") : range.substr(range.rfind('/') + 1));
}

bool may_refuse_range(int status) { return contains(std::array{400, 403, 404, 405, 416, 501}, status); }

Error status_error(std::string_view url, int status) {
  std::vector<std::string> hints;
  if (status == 401 || status == 403) hints.emplace_back(login_hint);
  if (status == 407) hints.emplace_back("the proxy needs a login: put it in the proxy's address");
  const std::string cause = url.starts_with("file:") && status == 404
                                ? "there is no such file"
                                : fmt::format("the server answered {}", status);
  return Error(fmt::format("cannot fetch {}: {}", without_credentials(url), cause), std::move(hints));
}

}  // namespace gpustack
