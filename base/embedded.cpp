#include "base/embedded.h"

#include "base/error.h"
#include "base/lists.h"

namespace gpustack {

std::string_view embedded_content(const std::vector<EmbeddedFile>& files, std::string_view name) {
  if (const EmbeddedFile* file = find_by(files, &EmbeddedFile::name, name)) return file->content;
  throw Error(fmt::format("this build of gpustack lacks its data file {}", name));
}

}  // namespace gpustack
