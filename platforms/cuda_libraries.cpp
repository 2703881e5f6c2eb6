#include "platforms/cuda_libraries.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"
#include "platforms/cuda_labels.h"

namespace gpustack {
namespace {

constexpr int oldest_packaged_cuda = 11;

const TomlValue& library_table() {
  static const TomlValue table =
      parse_toml(embedded_content(platforms_files(), "cuda_libraries.toml"), "cuda_libraries.toml");
  return table;
}

int first_bare_major() { return static_cast<int>(library_table().at("bare-names-since").as_integer()); }

int newest_listed_major() {
  return oldest_packaged_cuda + static_cast<int>(library_table().at("releases").children.size()) - 1;
}

std::string major_key(int cuda_major) { return "cuda" + std::to_string(cuda_major); }

/// The text up to the next separator, which is dropped with it.
std::string_view take_piece(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

using LibraryVersion = std::array<std::uint64_t, 4>;

LibraryVersion dotted_numbers(std::string_view text) {
  LibraryVersion numbers{};
  for (std::uint64_t& number : numbers) number = parse_number(take_piece(text, '.')).value_or(0);
  return numbers;
}

struct LibraryRow {
  const TomlValue* row = nullptr;
  bool is_toolkit = false;
};

std::vector<LibraryRow> library_rows() {
  std::vector<LibraryRow> rows;
  for (const bool is_toolkit : {true, false}) {
    for (const TomlValue& row : library_table().children_at(is_toolkit ? "toolkit" : "separate"))
      rows.push_back({&row, is_toolkit});
  }
  return rows;
}

bool lists_library(const std::string& names, std::string_view name) {
  const auto words = split(names, ' ');
  return !name.empty() && std::ranges::any_of(words, [&](std::string_view word) {
    return word.ends_with('*') ? name.starts_with(word.substr(0, word.size() - 1)) : name == word;
  });
}

/// "cudnn" of "libcudnn.so.9", and of the renamed copies that wheel repair tools make.
std::string_view library_stem(std::string_view file_name) {
  if (!file_name.starts_with("lib") || file_name.find(".so") == std::string_view::npos) return {};
  return file_name.substr(3, file_name.find_first_of(".-") - 3);
}

LibraryRow row_of_library(std::string_view file_name) {
  const std::string_view stem = library_stem(file_name);
  if (stem.empty()) return {};
  for (const LibraryRow& library : library_rows()) {
    if (lists_library(library.row->string_or("files"), stem)) return library;
  }
  return {};
}

/// The major number of a toolkit package's versions under this CUDA.
std::uint64_t version_major(const TomlValue& row, int cuda_major) {
  const std::string firsts = row.string_or(major_key(cuda_major));
  return firsts.empty() ? cuda_major : dotted_numbers(split(firsts, ' ').front()).front();
}

bool is_packaged_for(const TomlValue& row, int cuda_major) {
  const TomlValue* since = row.find("since");
  const auto until = MajorMinor::parse(row.string_or("until"));
  return cuda_major >= (since != nullptr ? since->as_integer() : oldest_packaged_cuda) &&
         (!until || cuda_major <= until->major);
}

std::vector<int> majors_with_soname(const TomlValue& row, std::uint64_t number) {
  std::vector<int> majors;
  const auto fixed = parse_number(row.string_or("soname"));
  for (int major = oldest_packaged_cuda; major <= newest_listed_major(); ++major) {
    if (is_packaged_for(row, major) && fixed.value_or(version_major(row, major)) == number) {
      majors.push_back(major);
    }
  }
  return majors;
}

Requirement provider_requirement(const LibraryRow& library, int cuda_major, std::uint64_t major) {
  const bool is_bare = library.is_toolkit && cuda_major >= first_bare_major();
  const std::string name = library.row->key + (is_bare ? "" : fmt::format("-cu{}", cuda_major));
  const auto until = MajorMinor::parse(library.row->string_or("until"));
  const std::string end =
      until && until->major == cuda_major ? until->to_string() : std::to_string(major + 1);
  // Versions below 0.1 only reserve the name.
  return Requirement::parse(fmt::format("{}>={},<{}", name, major == 0 ? "0.1" : std::to_string(major), end));
}

struct LibraryName {
  LibraryRow library;
  /// Of a name that ends in "-cuNN".
  std::optional<int> cuda_major;
};

LibraryName parse_library_name(std::string_view name) {
  LibraryName parsed{.cuda_major = cuda_major_in_name(name)};
  if (parsed.cuda_major) name = without_cuda_major(name);
  // A solve asks this of every requirement that it meets.
  static const auto rows = [] {
    std::unordered_map<std::string_view, LibraryRow> by_name;
    for (const LibraryRow& library : library_rows()) by_name.emplace(library.row->key, library);
    return by_name;
  }();
  if (const auto found = rows.find(name); found != rows.end()) parsed.library = found->second;
  return parsed;
}

MajorMinor toolkit_release(const LibraryName& name, const std::vector<std::uint64_t>& numbers) {
  LibraryVersion version{};
  std::copy_n(numbers.begin(), std::min(numbers.size(), version.size()), version.begin());
  const std::string key = major_key(name.cuda_major.value_or(newest_listed_major()));
  const TomlValue* listed = name.library.row->find(key);
  if (listed == nullptr) return {static_cast<int>(version[0]), static_cast<int>(version[1])};
  std::string_view firsts = listed->text;
  // Only a new CUDA major changes a soname.
  if (!name.cuda_major && version[0] > dotted_numbers(firsts.substr(firsts.rfind(' ') + 1)).front()) {
    return {newest_listed_major() + 1, 0};
  }
  std::string_view releases = library_table().at("releases").at(key).text;
  take_piece(firsts, ' ');
  while (!firsts.empty() && dotted_numbers(take_piece(firsts, ' ')) <= version) take_piece(releases, ' ');
  return MajorMinor::parse(take_piece(releases, ' ')).value_or(MajorMinor{});
}

}  // namespace

std::optional<std::uint64_t> soname_number(std::string_view soname) {
  const std::size_t start = soname.find(".so.");
  if (start == std::string_view::npos) return std::nullopt;
  return parse_number(split(soname.substr(start + 4), '.').front());
}

std::optional<Requirement> library_provider(std::string_view soname, int cuda_major) {
  const LibraryRow library = row_of_library(soname);
  const auto number = soname_number(soname);
  if (library.row == nullptr || !number) return std::nullopt;
  const TomlValue& row = *library.row;
  if (!library.is_toolkit || (cuda_major > newest_listed_major() && row.find("soname") == nullptr)) {
    if (!is_packaged_for(row, cuda_major)) return std::nullopt;
    return provider_requirement(library, cuda_major, *number);
  }
  // The soname outranks the build's CUDA: only a CUDA 12 wheel has libcublas.so.12.
  const std::vector<int> majors = majors_with_soname(row, *number);
  if (majors.empty()) return std::nullopt;
  const int major = contains(majors, cuda_major) ? cuda_major : majors.back();
  return provider_requirement(library, major, version_major(row, major));
}

bool is_cuda_library(std::string_view file_name) {
  return row_of_library(file_name).row != nullptr || is_system_cuda_library(file_name);
}

bool is_system_cuda_library(std::string_view file_name) {
  return lists_library(library_table().string_or("system"), library_stem(file_name));
}

std::optional<int> cuda_major_of_library(std::string_view soname) {
  const LibraryRow library = row_of_library(soname);
  const auto number = soname_number(soname);
  if (!library.is_toolkit || !number || library.row->find("soname") != nullptr) return std::nullopt;
  const std::vector<int> majors = majors_with_soname(*library.row, *number);
  if (majors.size() == 1) return majors.front();
  const bool follows_toolkit = library.row->find(major_key(newest_listed_major())) == nullptr;
  if (follows_toolkit && *number < 100) return static_cast<int>(*number);
  return std::nullopt;
}

bool has_toolkit_wheels(MajorMinor cuda) {
  return cuda.major >= library_table().at("compiler-since").as_integer();
}

Requirement toolkit_requirement() { return Requirement::parse(library_table().at("compiler").as_string()); }

std::vector<std::string> compiler_packages(MajorMinor cuda) {
  return transformed(
      split(library_table().at("compiler-packages").as_string(), ' '), [&](std::string_view name) {
        const bool is_bare = cuda.major >= first_bare_major() || name == toolkit_requirement().name;
        return is_bare ? std::string(name) : fmt::format("{}-cu{}", name, cuda.major);
      });
}

bool is_cuda_library_package(std::string_view name) {
  return parse_library_name(name).library.row != nullptr;
}

std::optional<CudaLibraryPackage> cuda_library_package(std::string_view name, const Version& version) {
  const LibraryName parsed = parse_library_name(name);
  if (parsed.library.row == nullptr) return std::nullopt;
  const TomlValue& row = *parsed.library.row;
  CudaLibraryPackage package{.cuda_major = parsed.cuda_major,
                             .is_compiler = row.boolean_or("compiler", false),
                             .is_linker = row.boolean_or("linker", false)};
  package.is_placeholder = version.release() < std::vector<std::uint64_t>{0, 1};
  if (package.is_placeholder) return package;
  if (parsed.library.is_toolkit) {
    package.toolkit = toolkit_release(parsed, version.release());
    if (!package.cuda_major) package.cuda_major = package.toolkit->major;
  }
  if (parsed.cuda_major && !row.boolean_or("apart", false)) package.file_group = row.key;
  const std::string key = major_key(parsed.cuda_major.value_or(0));
  if (const TomlValue* corrected = row.find_path({"corrected", key, version.to_string()})) {
    package.corrected_release = Version::parse(corrected->as_string());
  }
  return package;
}

}  // namespace gpustack
