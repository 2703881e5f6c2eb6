#pragma once

// Logins as the user gives them: in an address, or in the variables of an index.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpustack {

struct Login {
  /// Empty for a bearer token.
  std::string user;
  std::string password;
  bool is_bearer = false;

  bool operator==(const Login&) const = default;
};

/// uv's `authenticate`.
enum class Authenticate { when_asked, always, never };

/// An index or a file that the user named, with what they said of logging in there.
struct NamedAddress {
  /// As written, secrets and all.
  std::string url;
  /// From its variables.
  std::optional<Login> login;
  Authenticate authenticate = Authenticate::when_asked;

  bool operator==(const NamedAddress&) const = default;
};

struct LoginSettings {
  /// Of two that are equally near to a URL, the first counts.
  std::vector<NamedAddress> addresses;
  /// Links with secrets that an index gave. Each is for that file and its sidecar alone.
  std::vector<std::string> links;
  /// `keyring-provider = "subprocess"`.
  bool uses_keyring = false;
  /// uv's preview `native-auth`.
  bool uses_system_store = false;

  /// The address that `url` lies below, or null. An index's files may lie beside its simple/ folder.
  const NamedAddress* address_above(std::string_view url) const;
  /// The login that the user gave for `url`: that of the address above it or, where there is none,
  /// nearest_on_origin().
  std::optional<Login> given_for(std::string_view url) const;
  /// Of the addresses on its origin that have a login, that whose path is nearest.
  std::optional<Login> nearest_on_origin(std::string_view url) const;
  /// `url` with the secret parameters that the address above it was written with.
  std::string with_given_parameters(const std::string& url) const;
  /// The same, and with the login, for uv.
  std::string with_given_secrets(const std::string& url) const;
};

constexpr std::string_view login_hint =
    "if it needs a login, give one in ~/.netrc, or in UV_INDEX_<NAME>_USERNAME and _PASSWORD";

/// The "user:password@" of a URL.
std::optional<Login> login_in(std::string_view url);

/// The variables in which uv looks for a named index's login: UV_INDEX_<NAME>_USERNAME and _PASSWORD.
struct LoginVariables {
  explicit LoginVariables(std::string_view index_name);

  std::optional<Login> read() const;

  std::string user;
  std::string password;
};

/// An index's name as it stands in the names of variables. Names that differ may share it.
std::string name_in_variables(std::string_view index_name);

}  // namespace gpustack
