#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platforms/wheel_facts.h"
#include "wheels/byte_source.h"
#include "wheels/library.h"

namespace gpustack {

/// Reads a wheel. Its file name says which package it is. A damaged wheel is an Error that names it.
class WheelReader {
 public:
  WheelReader(ByteSource& wheel, std::string file_name);
  ~WheelReader();

  /// A deeper read goes on from where the one before it stopped.
  WheelFacts read(ReadDepth depth);

 private:
  struct Files;
  std::string file_name_;
  std::unique_ptr<Files> files_;
};

/// The sorted digests of what a wheel of torch exports. It reads the two ends of each library.
std::vector<std::uint32_t> read_torch_exports(ByteSource& wheel, std::string_view file_name);

/// It reads only the zip directory.
FileSurvey survey_wheel(ByteSource& wheel, std::string_view file_name);

/// The platform tags in a wheel's own WHEEL file, which should be those of its name.
std::vector<std::string> read_inner_platform_tags(ByteSource& wheel, std::string_view file_name);

/// Reads an installed package. `files` are RECORD's paths, relative to `site_packages`; missing ones are
/// passed over. Seeking takes milliseconds, and gives what a full read of the wheel gives, except for the
/// names and the kernels that only a search of every byte would find.
WheelFacts read_installed_facts(std::string_view package, const fs::path& site_packages,
                                const std::vector<std::string>& files,
                                LibraryRead how = LibraryRead::by_seeking);

/// The sorted digests of what the libraries of torch among these files export.
std::vector<std::uint32_t> read_torch_exports(const std::vector<fs::path>& files);

}  // namespace gpustack
