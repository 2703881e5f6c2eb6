#include "system/http/network.h"

#include <unistd.h>

#include "base/text.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

std::size_t number_variable(const std::string& name, std::size_t fallback, std::size_t least) {
  const std::optional<std::string> text = environment_variable(name);
  if (!text) return fallback;
  const std::optional<std::uint64_t> number = parse_number(trim(*text));
  if (!number || *number < least) {
    throw Error(fmt::format("{} is `{}`, but must be a whole number, {} or more", name, *text, least));
  }
  return std::min<std::size_t>(*number, 1'000'000);
}

bool is_readable(const std::string& path) { return ::access(path.c_str(), R_OK) == 0; }

/// The newer names win.
std::size_t stall_seconds() {
  std::size_t seconds = 30;
  for (const char* name : {"HTTP_TIMEOUT", "UV_REQUEST_TIMEOUT", "UV_HTTP_TIMEOUT"})
    seconds = number_variable(name, seconds, 1);
  return seconds;
}

/// The certificates in a PEM file, without the keys and comments that may lie between them.
void add_certificates(const fs::path& path, std::vector<std::string>& certificates) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || !is_readable(path)) return;
  const std::string text = read_file(path);
  constexpr std::string_view last_line = "-----END CERTIFICATE-----";
  for (std::size_t end = 0;;) {
    const std::size_t start = text.find("-----BEGIN CERTIFICATE-----", end);
    end = text.find(last_line, start);
    if (end == std::string::npos) return;
    certificates.push_back(text.substr(start, end + last_line.size() - start));
  }
}

/// An entry is a host, which covers all its ports, a host and port, or a URL.
bool is_listed_host(const std::vector<std::string>& entries, const std::string& url) {
  return std::ranges::any_of(entries, [&](const std::string& entry) {
    const std::string listed = entry.find("://") == std::string::npos ? "https://" + entry : entry;
    const bool has_port = lower(listed).find(url_host(listed) + ':') != std::string::npos;
    return entry == "*" || url_origin(listed) == (has_port ? url_origin(url) : "https://" + url_host(url));
  });
}

/// As in uv, and not in libcurl, the name in capitals wins.
std::string proxy_variable(const std::string& name) {
  return environment_variable(name).value_or(environment_variable(lower(name)).value_or(""));
}

}  // namespace

Network::Network(const HttpSettings& settings)
    : settings_(settings),
      credentials_(settings.logins),
      retries_(number_variable("UV_HTTP_RETRIES", 3, 0)),
      concurrency_(number_variable("UV_CONCURRENT_DOWNLOADS", settings.concurrent_downloads, 1)),
      stall_limit_(stall_seconds()),
      connect_limit_(
          std::min(std::chrono::seconds(number_variable("UV_HTTP_CONNECT_TIMEOUT", 10, 1)), stall_limit_)) {
  find_certificates();
}

void Network::find_certificates() {
  certificate_file_ = environment_variable("SSL_CERT_FILE").value_or("");
  if (const auto folders = environment_variable("SSL_CERT_DIR")) {
    // uv reads every file in these folders, where OpenSSL would see only those named after their hash.
    std::vector<std::string> found;
    add_certificates(certificate_file_, found);
    for (const std::string_view folder : split(*folders, ':')) {
      std::error_code absent;
      for (const auto& entry : fs::directory_iterator(folder, absent)) add_certificates(entry.path(), found);
    }
    if (found.empty()) return certificate_file_.clear();
    sort_unique(found);
    gathered_certificates_ = Descriptor::in_memory(join(found, "\n"));
    certificate_file_ = fmt::format("/proc/self/fd/{}", gathered_certificates_.number());
  }
  // Debian and Ubuntu, then RHEL, SUSE and Alpine.
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem", ""}) {
    if (!is_readable(certificate_file_)) certificate_file_ = bundle;
  }
}

void Network::configure_trust(CURL* handle, const std::string& url) const {
  const auto set = libcurl().easy_setopt;
  const char* const none = nullptr;
  // With a file and no folder, libcurl parses the certificates once for all connections.
  set(handle, CURLOPT_CAPATH, none);
  set(handle, CURLOPT_CAINFO, certificate_file_.empty() ? none : certificate_file_.c_str());
  // uv goes on without one that is not there.
  if (const auto identity = environment_variable("SSL_CLIENT_CERT"); identity && is_readable(*identity))
    set(handle, CURLOPT_SSLCERT, identity->c_str());

  if (is_listed_host(settings_.insecure_hosts, url)) {
    set(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    set(handle, CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

void Network::configure_proxy(CURL* handle, const std::string& url) const {
  const auto set = libcurl().easy_setopt;
  const bool secure = url.starts_with("https:");
  // uv takes its proxies from the settings or from the variables, and never from both.
  const bool has_settings = !settings_.http_proxy.empty() || !settings_.https_proxy.empty();
  std::string proxy = secure ? settings_.https_proxy : settings_.http_proxy;
  if (!has_settings) proxy = proxy_variable(secure ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!has_settings && proxy.empty()) proxy = proxy_variable("ALL_PROXY");
  set(handle, CURLOPT_PROXY, proxy.c_str());
  set(handle, CURLOPT_NOPROXY,
      (has_settings ? join(settings_.no_proxy, ",") : proxy_variable("NO_PROXY")).c_str());
  set(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (!certificate_file_.empty()) set(handle, CURLOPT_PROXY_CAINFO, certificate_file_.c_str());
}

void Network::configure(CURL* handle, const std::string& url, const std::optional<Login>& login) const {
  const auto set = libcurl().easy_setopt;
  if (login && login->is_bearer) {
    set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(handle, CURLOPT_XOAUTH2_BEARER, login->password.c_str());
  } else if (login) {
    set(handle, CURLOPT_USERNAME, login->user.c_str());
    set(handle, CURLOPT_PASSWORD, login->password.c_str());
  }
  configure_proxy(handle, url);
  if (url.starts_with("https:")) configure_trust(handle, url);
}

}  // namespace gpustack
