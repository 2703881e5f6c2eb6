#pragma once

// The places where uv looks for a login that no address or variable gives.

#include <optional>
#include <string>
#include <string_view>

#include "system/http/login.h"

namespace gpustack {

// Where `user` is not empty, only a login of that user counts.

enum class NetrcEntries { of_the_host, default_too };

/// From the text of a netrc file.
std::optional<Login> find_in_netrc(std::string_view netrc, std::string_view url, const std::string& user,
                                   NetrcEntries entries);
/// NETRC, else ~/.netrc. Empty when there is none.
std::string read_netrc();

/// What `uv auth login` has stored for the longest prefix of `url`.
std::optional<Login> find_in_uv_store(std::string_view url, const std::string& user);

/// Asks the `keyring` program about the URL, and then about its host.
std::optional<Login> find_in_keyring(const std::string& url, const std::string& user);

/// HF_TOKEN, for Hugging Face's own origin.
std::optional<Login> find_hugging_face_token(std::string_view url);

}  // namespace gpustack
