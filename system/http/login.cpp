#include "system/http/login.h"

#include "base/text.h"
#include "base/url.h"
#include "system/files.h"

namespace gpustack {
namespace {

std::string root_of(const NamedAddress& address) {
  std::string root = url_prefix(address.url);
  if (root.ends_with("/simple") || root.ends_with("/+simple")) root.erase(root.rfind('/'));
  return root + '/';
}

std::optional<Login> login_of(const NamedAddress& address) {
  return address.login ? address.login : login_in(address.url);
}

}  // namespace

const NamedAddress* LoginSettings::address_above(std::string_view url) const {
  const std::string place = url_prefix(url) + '/';
  const NamedAddress* best = nullptr;
  std::size_t longest = 0;
  for (const NamedAddress& address : addresses) {
    const std::string root = root_of(address);
    // An address may be named twice, and only once with its login.
    const std::size_t rank = 2 * root.size() + (login_of(address) || contains(address.url, '?') ? 1 : 0);
    if (!place.starts_with(root) || rank <= longest) continue;
    best = &address;
    longest = rank;
  }
  return best;
}

std::optional<Login> LoginSettings::given_for(std::string_view url) const {
  const NamedAddress* above = address_above(url);
  if (above == nullptr) return nearest_on_origin(url);
  // As in uv, a login in the address goes with all that is below it, whatever else is said.
  std::optional<Login> written = login_in(above->url);
  const bool lacks_password =
      written && written->password.empty() && above->login && above->login->user == written->user;
  if (written && !lacks_password && (url_prefix(url) + '/').starts_with(url_prefix(above->url) + '/'))
    return written;
  return above->authenticate != Authenticate::never ? login_of(*above) : std::nullopt;
}

std::optional<Login> LoginSettings::nearest_on_origin(std::string_view url) const {
  const std::string place = url_prefix(url);
  std::optional<Login> best;
  std::ptrdiff_t longest = -1;
  for (const NamedAddress& address : addresses) {
    if (!login_of(address) || url_origin(address.url) != url_origin(url)) continue;
    const std::string root = root_of(address);
    const std::ptrdiff_t shared =
        std::mismatch(root.begin(), root.end(), place.begin(), place.end()).first - root.begin();
    if (shared <= longest) continue;
    longest = shared;
    best = login_of(address);
  }
  return best;
}

std::string LoginSettings::with_given_parameters(const std::string& url) const {
  const NamedAddress* above = url_secret_parameters(url).empty() ? address_above(url) : nullptr;
  return above != nullptr ? with_parameters(url, url_secret_parameters(above->url)) : url;
}

std::string LoginSettings::with_given_secrets(const std::string& url) const {
  std::string whole = with_given_parameters(url);
  const std::optional<Login> login = given_for(url);
  if (!login) return whole;
  const std::string password = login->password.empty() ? "" : ":" + percent_encode(login->password);
  return whole.insert(whole.find("://") + 3, percent_encode(login->user) + password + "@");
}

std::optional<Login> login_in(std::string_view url) {
  const std::string_view written = url_credentials(url);
  if (written.empty()) return std::nullopt;
  const std::size_t colon = written.find(':');
  return Login{percent_decode(written.substr(0, colon)),
               colon == std::string_view::npos ? "" : percent_decode(written.substr(colon + 1))};
}

LoginVariables::LoginVariables(std::string_view index_name)
    : user("UV_INDEX_" + name_in_variables(index_name) + "_USERNAME"),
      password("UV_INDEX_" + name_in_variables(index_name) + "_PASSWORD") {}

std::optional<Login> LoginVariables::read() const {
  Login login{environment_variable(user).value_or(""), environment_variable(password).value_or("")};
  return login != Login() ? std::optional(std::move(login)) : std::nullopt;
}

std::string name_in_variables(std::string_view index_name) {
  std::string name;
  for (const unsigned char letter : index_name)
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  return name;
}

}  // namespace gpustack
