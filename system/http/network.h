#pragma once

#include <chrono>

#include "system/descriptor.h"
#include "system/http/client.h"
#include "system/http/credentials.h"
#include "system/http/curl.h"

namespace gpustack {

/// How this machine reaches servers, read from the variables and files that uv reads.
class Network {
 public:
  explicit Network(const HttpSettings& settings);

  std::size_t retries() const { return retries_; }
  std::size_t concurrency() const { return concurrency_; }
  std::chrono::seconds stall_limit() const { return stall_limit_; }
  std::chrono::seconds connect_limit() const { return connect_limit_; }

  /// Sets the login, proxy and trusted certificates for `url`.
  void configure(CURL* handle, const std::string& url, const std::optional<Login>& login) const;

  bool uses_system_store() const { return settings_.logins.uses_system_store; }
  Credentials& credentials() { return credentials_; }

 private:
  void find_certificates();
  void configure_proxy(CURL* handle, const std::string& url) const;
  void configure_trust(CURL* handle, const std::string& url) const;

  const HttpSettings& settings_;
  Credentials credentials_;
  std::size_t retries_;
  std::size_t concurrency_;
  std::chrono::seconds stall_limit_;
  std::chrono::seconds connect_limit_;
  /// The one file of authorities that libcurl is given. Empty when this machine has none.
  std::string certificate_file_;
  /// Holds that file when it is gathered from several.
  Descriptor gathered_certificates_;
};

}  // namespace gpustack
