#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

struct Login {
  std::string user;
  std::string password;
};

/// The login that `url` gets from index URLs with "user:password@". One server may hold several indexes with
/// different logins: of those on its origin, the one whose path is nearest wins.
std::optional<Login> index_login(const std::vector<std::string>& authenticated_urls, std::string_view url);
/// `url` with that login in it, if there is one.
std::string with_index_login(const std::vector<std::string>& authenticated_urls, const std::string& url);
/// `url` must have none yet.
std::string with_login(std::string url, const Login& login);

/// The variables in which uv looks for a named index's login: UV_INDEX_<NAME>_USERNAME and _PASSWORD.
struct LoginVariables {
  explicit LoginVariables(std::string_view index_name);

  std::string user;
  std::string password;
};

/// Who we are to which server.
class Credentials {
 public:
  /// Index URLs with "user:password@", and the text of a netrc file.
  Credentials(std::vector<std::string> authenticated_urls, std::string_view netrc);

  /// A link with "user:password@", whose login is for that file and its sidecar alone.
  void add_link(std::string_view url);

  /// The login for `url`, which is `first_url` or where that was redirected to. A login is only ever given to
  /// the origin, or for netrc the host, that it was written for.
  std::optional<Login> login_for(std::string_view url, std::string_view first_url) const;

 private:
  struct Machine {
    /// Empty for netrc's `default`.
    std::string host;
    Login login;
  };

  std::vector<std::string> authenticated_urls_;
  std::map<std::string, Login, std::less<>> links_;
  std::vector<Machine> machines_;
};

/// The host of a URL, in lower case and without the port.
std::string url_host(std::string_view url);

}  // namespace gpustack
