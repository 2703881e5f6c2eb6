#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "system/http/login.h"

namespace gpustack {

/// Decides which login a request gets. A login goes only to the origin, or for netrc the host, that it was
/// given for. As with uv, one that is not in an address or an index's variables is sent only once the server
/// has asked for it. Threads may share it.
class Credentials {
 public:
  /// Whether the server has answered this request with 401 or 403, or with a 404 that may stand for them.
  enum class Asked { no, perhaps, yes };

  explicit Credentials(LoginSettings settings);

  /// One more of LoginSettings::links.
  void add_link(std::string_view url);

  /// For `url`, which is `first_url` or where that was redirected to. An Error when a login is needed that
  /// gpustack cannot give.
  std::optional<Login> login_for(const std::string& url, const std::string& first_url, Asked asked);
  /// A login that the server asked for has worked, so later requests there need not wait to be asked.
  void confirm(const std::string& url, const Login& login);

  /// `url` with the secret parameters that it was given with.
  std::string address_of(const std::string& url) const;

 private:
  /// The index above it, or else its origin.
  std::string scope_of(const std::string& url) const;
  std::string link_to(std::string_view url) const;
  std::optional<Login> look_up(const std::string& url, const std::string& first_url, const std::string& user);

  mutable std::mutex mutex_;
  LoginSettings settings_;
  std::string netrc_;
  /// By their form without secrets.
  std::map<std::string, std::string, std::less<>> links_;
  /// By service and user, as the program is slow.
  std::map<std::pair<std::string, std::string>, std::optional<Login>> keyring_answers_;
  /// By scope.
  std::map<std::string, Login> confirmed_;
};

}  // namespace gpustack
