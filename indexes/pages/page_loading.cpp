#include "indexes/pages/page_loading.h"

#include <algorithm>

#include "base/lists.h"
#include "base/url.h"
#include "indexes/http_cache.h"
#include "indexes/pages/simple_page.h"
#include "system/http/file_url.h"

namespace gpustack {
namespace {

HttpRequest page_request(const Index& index, std::string url) {
  return {
      .url = std::move(url),
      .headers = {"Accept: application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
                  "text/html;q=0.01"},
      .size_limit = page_size_limit,
      .accepts_compression = true,
      .final_statuses = index.absent_statuses,
      .gives_up_quickly = index.is_built_in};
}

CacheRules cache_rules(const Index& index) { return {index.cache_control, index.ignores_no_store}; }

struct ListedFiles {
  std::vector<PublishedFile> files;
  bool has_logins = false;
};

ListedFiles files_in_response(HttpClient& http, const HttpResponse& response, const std::string& url,
                              std::string_view project) {
  if (response.status != 200) throw status_error(url, response.status);
  try {
    std::vector<std::string> logins;
    auto files = parse_simple_page({response.body, response.url, project, response.may_be_cut, &logins});
    for (const std::string& link : logins) http.remember_login(link);
    return {std::move(files), !logins.empty()};
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read the index page {}: {}", url, error.what()), error.hints());
  }
}

std::vector<PublishedFile> files_in_folder(const fs::path& folder) {
  std::vector<PublishedFile> files;
  std::error_code fault;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, fault)) {
    std::error_code not_a_file;
    const std::uintmax_t size = entry.file_size(not_a_file);
    if (!not_a_file)
      files.push_back({.name = entry.path().filename(), .url = file_url_of(entry.path()), .size = size});
  }
  if (fault) throw Error(fmt::format("cannot list the index {}: {}", folder.string(), fault.message()));
  std::ranges::sort(files, [](const auto& a, const auto& b) { return a.name < b.name; });
  return files;
}

bool is_folder(const std::optional<fs::path>& path) {
  std::error_code absent;
  return path && fs::is_directory(*path, absent);
}

}  // namespace

void load_project_page(HttpClient& http, const Cache& cache, const Index& index, const std::string& project,
                       Done<ProjectPage> done) {
  std::string url = with_path_suffix(index.url, '/' + percent_encode(project) + '/');
  if (const std::optional<fs::path> folder = path_of_file_url(index.url)) {
    if (!is_folder(folder)) return done(Error(fmt::format("the index {} is not a folder", folder->string())));
    url += "index.html";
  }
  const auto digest = [&http, url, project, absent = index.absent_statuses](const HttpResponse& response) {
    if (response.status == 404 || contains(absent, response.status)) return Digested();
    ListedFiles listed = files_in_response(http, response, url, project);
    const auto page = std::make_shared<const ProjectPage>(project, std::move(listed.files));
    return Digested{{page, page->bytes()}, listed.has_logins};
  };
  std::string key = url;
  for (const int status : index.absent_statuses) key += fmt::format(" {}", status);
  fetch_through_cache(http, cache, key, page_request(index, url), cache_rules(index), digest,
                      [done = std::move(done)](Outcome<SharedBytes> kept) {
                        done(outcome_of<ProjectPage>([&] {
                          const SharedBytes& block = value_or_throw(kept);
                          return ProjectPage(block.owner, block.bytes);
                        }));
                      });
}

void load_flat_index(HttpClient& http, const Cache& cache, const Index& index,
                     Done<std::vector<PublishedFile>> done) {
  using Files = std::vector<PublishedFile>;
  if (const std::optional<fs::path> folder = path_of_file_url(index.url); is_folder(folder)) {
    return done(outcome_of<Files>([&] { return files_in_folder(*folder); }));
  }
  // It serves many projects, so it is kept as it came, after a line with its final address.
  const auto digest = [&http, url = index.url](const HttpResponse& response) {
    const bool has_logins = files_in_response(http, response, url, "").has_logins;
    const auto text = std::make_shared<const std::string>(response.url + '\n' + response.body);
    return Digested{{text, *text}, has_logins};
  };
  fetch_through_cache(
      http, cache, index.url + " flat", page_request(index, index.url), cache_rules(index), digest,
      [done = std::move(done)](Outcome<SharedBytes> kept) {
        done(outcome_of<Files>([&] {
          const std::string_view text = value_or_throw(kept).bytes;
          const std::size_t end = text.find('\n');
          return parse_simple_page({.body = text.substr(end + 1), .url = text.substr(0, end)});
        }));
      });
}

}  // namespace gpustack
