#pragma once

#include <chrono>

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

  /// Sets the login, proxy and trusted certificates for `url`, to which `first_url` has led.
  void configure(CURL* handle, const std::string& url, std::string_view first_url) const;

  /// Parsing a whole bundle of certificates takes longer than a request, so at first only a folder of them is
  /// trusted, in which OpenSSL looks up the one it needs. This brings in the rest, for a server that failed.
  void trust_all_certificates();
  bool trusts_all_certificates() const { return certificate_folders_.empty(); }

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
  std::string certificate_file_;
  /// Joined by colons.
  std::string certificate_folders_;
  std::string certificates_;
};

}  // namespace gpustack
