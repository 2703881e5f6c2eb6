#include "system/http/credentials.h"

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "system/files.h"
#include "system/http/login_stores.h"

namespace gpustack {
namespace {

void refuse_signed_endpoint(const std::string& url) {
  for (const char* variable : {"UV_S3_ENDPOINT_URL", "UV_GCS_ENDPOINT_URL", "UV_AZURE_ENDPOINT_URL"}) {
    const std::optional<std::string> endpoint = environment_variable(variable);
    if (!endpoint) continue;
    // A bucket may be a subdomain.
    if (url_origin(url) != url_origin(*endpoint) && !url_host(url).ends_with('.' + url_host(*endpoint)))
      continue;
    throw Error(fmt::format("it needs a request that is signed for {}, which gpustack cannot make", variable),
                {"put a proxy that signs requests in front of it, or sync its files to a folder"});
  }
}

}  // namespace

Credentials::Credentials(LoginSettings settings) : settings_(std::move(settings)), netrc_(read_netrc()) {
  for (const std::string& link : settings_.links) add_link(link);
}

void Credentials::add_link(std::string_view url) {
  const std::lock_guard lock(mutex_);
  links_[without_secrets(url)] = url;
}

std::optional<Login> Credentials::login_for(const std::string& url, const std::string& first_url,
                                            Asked asked) {
  const std::lock_guard lock(mutex_);
  std::optional<Login> given = login_in(url);
  if (!given && url_origin(url) == url_origin(first_url)) given = login_in(first_url);
  if (!given && url_origin(url) == url_origin(first_url)) given = login_in(link_to(first_url));
  if (!given) given = settings_.given_for(url);
  const NamedAddress* above = settings_.address_above(url);
  const Authenticate policy = above != nullptr ? above->authenticate : Authenticate::when_asked;
  if (policy == Authenticate::never || (given && !given->password.empty())) return given;

  if (asked == Asked::no && url_origin(url) == url_origin(first_url)) {
    if (const auto known = confirmed_.find(scope_of(url)); known != confirmed_.end()) return known->second;
  }
  // A user's name alone may be a token.
  if (asked == Asked::no && policy != Authenticate::always) return given;

  std::optional<Login> found = given ? given : settings_.nearest_on_origin(url);
  if (!found || found->password.empty()) {
    std::optional<Login> stored = look_up(url, first_url, found ? found->user : "");
    if (stored || policy == Authenticate::always) found = std::move(stored);
  }
  if (!found && asked != Asked::perhaps) refuse_signed_endpoint(url);
  if (found || policy != Authenticate::always) return found;
  throw Error(R"(its index has `authenticate = "always"`, and no login was found)",
              {std::string(login_hint)});
}

void Credentials::confirm(const std::string& url, const Login& login) {
  const std::lock_guard lock(mutex_);
  confirmed_[scope_of(url)] = login;
}

std::string Credentials::address_of(const std::string& url) const {
  const std::lock_guard lock(mutex_);
  const std::string link = link_to(url);
  return link.empty() ? settings_.with_given_parameters(url)
                      : with_parameters(url, url_secret_parameters(link));
}

std::string Credentials::scope_of(const std::string& url) const {
  const NamedAddress* above = settings_.address_above(url);
  return above != nullptr ? without_secrets(above->url) : url_origin(url);
}

std::string Credentials::link_to(std::string_view url) const {
  if (links_.empty()) return {};
  const auto link = links_.find(replace_all(std::string(url), ".whl.metadata", ".whl"));
  return link != links_.end() ? link->second : "";
}

std::optional<Login> Credentials::look_up(const std::string& url, const std::string& first_url,
                                          const std::string& user) {
  if (auto token = find_hugging_face_token(url)) return token;
  // netrc knows hosts, not origins, so a redirect to another port or out of TLS must not earn the login.
  const bool is_same_origin = url_origin(url) == url_origin(first_url);
  const bool is_into_tls =
      url.starts_with("https:") && (first_url.starts_with("http:") || url_host(url) != url_host(first_url));
  const NetrcEntries entries = is_same_origin ? NetrcEntries::default_too : NetrcEntries::of_the_host;
  if (auto login = find_in_netrc(is_same_origin || is_into_tls ? netrc_ : "", url, user, entries))
    return login;
  if (auto login = find_in_uv_store(url, user)) return login;

  const NamedAddress* above = settings_.address_above(url);
  const bool must_log_in = above != nullptr && above->authenticate == Authenticate::always;
  if (!settings_.uses_keyring || (user.empty() && !must_log_in)) return std::nullopt;
  const auto [answer, is_new] = keyring_answers_.try_emplace({scope_of(url), user});
  if (is_new) answer->second = find_in_keyring(without_secrets(above != nullptr ? above->url : url), user);
  return answer->second;
}

}  // namespace gpustack
