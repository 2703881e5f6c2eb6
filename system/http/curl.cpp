// A distribution's libcurl brings dozens of libraries. Loading them takes a third as long as a whole lock
// from a warm cache, so it waits for the first request. The release links a small libcurl of its own.

#include "system/http/curl.h"

#include <dlfcn.h>

#include <csignal>

#include "base/error.h"

namespace gpustack {
namespace {

#ifdef GPU_STACK_LINK_CURL
#define CURL_FUNCTION(name) .name = &curl_##name
#else
#define CURL_FUNCTION(name) .name = reinterpret_cast<decltype(&curl_##name)>(curl_symbol("curl_" #name))

void* curl_symbol(const char* name) {
  void* library = ::dlopen("libcurl.so.4", RTLD_LAZY);
  void* symbol = library == nullptr ? nullptr : ::dlsym(library, name);
  if (symbol == nullptr) {
    throw Error(fmt::format("cannot load libcurl: {}", ::dlerror()),
                {"install libcurl 7.77 or newer (the package is libcurl4 on Debian and Ubuntu)"});
  }
  return symbol;
}
#endif

Curl load_curl() {
  const Curl curl = {
      CURL_FUNCTION(global_init),     CURL_FUNCTION(easy_init),        CURL_FUNCTION(easy_setopt),
      CURL_FUNCTION(easy_getinfo),    CURL_FUNCTION(easy_strerror),    CURL_FUNCTION(easy_cleanup),
      CURL_FUNCTION(slist_append),    CURL_FUNCTION(slist_free_all),   CURL_FUNCTION(multi_init),
      CURL_FUNCTION(multi_setopt),    CURL_FUNCTION(multi_add_handle), CURL_FUNCTION(multi_remove_handle),
      CURL_FUNCTION(multi_perform),   CURL_FUNCTION(multi_poll),       CURL_FUNCTION(multi_wakeup),
      CURL_FUNCTION(multi_info_read), CURL_FUNCTION(multi_strerror),   CURL_FUNCTION(multi_cleanup)};
  // Left to itself, libcurl does and undoes this for every transfer on every turn. Children get it back.
  std::signal(SIGPIPE, SIG_IGN);
  const CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) throw Error(fmt::format("cannot start libcurl: {}", curl.easy_strerror(code)));
  return curl;
}

#undef CURL_FUNCTION

}  // namespace

const Curl& libcurl() {
  static const Curl curl = load_curl();
  return curl;
}

}  // namespace gpustack
