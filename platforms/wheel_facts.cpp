#include "platforms/wheel_facts.h"

#include "base/quoting.h"
#include "base/text.h"

namespace gpustack {
namespace {

/// Leaves out what is empty or false.
class InlineTable {
 public:
  void add_raw(std::string_view key, const std::string& value) {
    fields_.push_back(fmt::format("{} = {}", key, value));
  }
  void add_flag(std::string_view key, bool value) {
    if (value) add_raw(key, "true");
  }
  void add_text(std::string_view key, const std::string& text) {
    if (!text.empty()) add_raw(key, double_quoted(text));
  }
  void add_release(std::string_view key, std::optional<MajorMinor> release) {
    if (release) add_text(key, release->to_string());
  }
  void add_strings(std::string_view key, const std::vector<std::string>& items) {
    if (!items.empty()) add_raw(key, toml_strings(items));
  }
  void add_code(const GpuCode& code) {
    add_text("sass", join(architecture_names(code.sass), " "));
    add_text("ptx", join(architecture_names(code.ptx), " "));
  }
  void add_libraries(std::string_view key, const std::vector<LibraryCode>& libraries) {
    std::vector<std::string> items;
    for (const LibraryCode& library : libraries) {
      InlineTable item;
      item.add_text("path", library.path);
      item.add_release("cuda", library.cuda);
      item.add_code(library.code);
      items.push_back(item.text());
    }
    if (!items.empty()) add_raw(key, "[" + join(items, ", ") + "]");
  }

  std::string text() const { return "{ " + join(fields_, ", ") + " }"; }

 private:
  std::vector<std::string> fields_;
};

std::vector<Architecture> architectures_at(const TomlValue& table, std::string_view key) {
  std::vector<Architecture> architectures;
  const std::string words = table.string_or(key);
  if (words.empty()) return architectures;
  for (const std::string_view word : split(words, ' ')) {
    const auto architecture = Architecture::parse(word);
    if (!architecture) throw table.error(fmt::format("'{}' is no architecture", word));
    architectures.push_back(*architecture);
  }
  return architectures;
}

std::vector<LibraryCode> libraries_at(const TomlValue& table, std::string_view key) {
  std::vector<LibraryCode> libraries;
  for (const TomlValue& item : table.children_at(key)) {
    libraries.push_back(
        {item.string_or("path"), MajorMinor::parse(item.string_or("cuda")), read_gpu_code(item)});
  }
  return libraries;
}

}  // namespace

std::optional<Architecture> Architecture::parse(std::string_view text) {
  char suffix = 0;
  if (text.ends_with('a') || text.ends_with('f')) {
    suffix = text.back();
    text.remove_suffix(1);
  }
  const auto number = parse_number(text);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  return Architecture{{static_cast<int>(*number / 10), static_cast<int>(*number % 10)}, suffix};
}

std::string Architecture::to_string() const {
  std::string text = std::to_string(capability.major * 10 + capability.minor);
  if (suffix != 0) text += suffix;
  return text;
}

std::vector<std::string> architecture_names(const std::vector<Architecture>& architectures) {
  return transformed(architectures, &Architecture::to_string);
}

std::string GpuCode::to_string() const {
  std::string text;
  for (const Architecture& architecture : sass) {
    text += (text.empty() ? "sm_" : " sm_") + architecture.to_string();
  }
  if (!ptx.empty()) text += text.empty() ? "PTX" : ", PTX";
  for (const Architecture& architecture : ptx) text += " " + architecture.to_string();
  return text;
}

GpuCode read_gpu_code(const TomlValue& table) {
  return {architectures_at(table, "sass"), architectures_at(table, "ptx")};
}

std::string to_string(Evidence evidence) {
  if (evidence == Evidence::inspected) return "inspected";
  return evidence == Evidence::declared ? "declared" : "unknown";
}

std::string facts_record(const WheelFacts& facts) {
  InlineTable table;
  table.add_raw("gpu", facts.is_gpu_build ? "true" : "false");
  table.add_release("cuda", facts.cuda);
  table.add_flag("minor-unknown", facts.cuda_minor_is_unknown);
  table.add_code(facts.general);
  table.add_libraries("alternatives", facts.alternatives);
  table.add_libraries("narrower", facts.narrower);
  table.add_libraries("compilers", facts.compilers);
  if (facts.needed_libraries) table.add_raw("needs", toml_strings(*facts.needed_libraries));
  table.add_strings("provides", facts.provides);
  table.add_flag("links-torch", facts.links_torch);
  table.add_flag("calls-itself-cpu-build", facts.calls_itself_cpu_build);
  table.add_strings("torch-imports", facts.torch_imports);
  table.add_flag("zstandard", facts.uses_zstandard);
  table.add_text("cpu", facts.cpu);
  table.add_release("glibc", facts.glibc);
  table.add_strings("owns", facts.owns);
  return table.text();
}

WheelFacts parse_facts_record(std::string_view record) {
  return read_facts_record(
      parse_toml("facts = " + std::string(record), "a record of wheel facts").at("facts"));
}

WheelFacts read_facts_record(const TomlValue& table) {
  return {.evidence = Evidence::inspected,
          .is_gpu_build = table.at("gpu").as_boolean(),
          .cuda = MajorMinor::parse(table.string_or("cuda")),
          .cuda_minor_is_unknown = table.boolean_or("minor-unknown", false),
          .general = read_gpu_code(table),
          .alternatives = libraries_at(table, "alternatives"),
          .narrower = libraries_at(table, "narrower"),
          .compilers = libraries_at(table, "compilers"),
          .needed_libraries =
              table.find("needs") != nullptr ? std::optional(table.strings_at("needs")) : std::nullopt,
          .provides = table.strings_at("provides"),
          .uses_zstandard = table.boolean_or("zstandard", false),
          .links_torch = table.boolean_or("links-torch", false),
          .calls_itself_cpu_build = table.boolean_or("calls-itself-cpu-build", false),
          .torch_imports = table.strings_at("torch-imports"),
          .cpu = table.string_or("cpu"),
          .glibc = MajorMinor::parse(table.string_or("glibc")),
          .owns = table.strings_at("owns")};
}

}  // namespace gpustack
