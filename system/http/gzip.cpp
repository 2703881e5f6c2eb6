#include "system/http/gzip.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "base/url.h"

namespace gpustack {

void decode_body(const HttpRequest& request, HttpResponse& response) {
  if (response.status != 200 || !lower(response.header("content-encoding")).ends_with("gzip")) return;
  const auto fault = [&](const std::string& cause) {
    return Error(fmt::format("cannot fetch {}: the answer is {}", without_credentials(request.url), cause));
  };
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_GZIP;
  state->next_in = reinterpret_cast<std::uint8_t*>(response.body.data());
  state->avail_in = static_cast<std::uint32_t>(response.body.size());
  constexpr std::size_t step = 256U << 10U;
  constexpr std::size_t usual_expansion = 8;
  std::string text;
  text.reserve(std::min(usual_expansion * response.body.size(), request.size_limit) + step);
  while (state->block_state != ISAL_BLOCK_FINISH) {
    text.resize(text.size() + step);
    state->next_out = reinterpret_cast<std::uint8_t*>(&text[text.size() - step]);
    state->avail_out = step;
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK ||
        (state->avail_out > 0 && state->block_state != ISAL_BLOCK_FINISH))
      throw fault("damaged or cut short");
    text.resize(text.size() - state->avail_out);
    if (text.size() > request.size_limit)
      throw fault("larger than the limit of " + size_in_words(request.size_limit));
  }
  response.body = std::move(text);
}

}  // namespace gpustack
