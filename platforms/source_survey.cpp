#include "platforms/source_survey.h"

#include <array>

#include "base/quoting.h"
#include "base/text.h"
#include "base/toml/editor.h"

namespace gpustack {
namespace {

constexpr std::array survey_flags = {std::pair("cuda-sources", &SourceSurvey::has_cuda_sources),
                                     std::pair("names-cuda", &SourceSurvey::names_cuda),
                                     std::pair("torch", &SourceSurvey::uses_torch),
                                     std::pair("asks-for-gpu", &SourceSurvey::asks_for_gpu),
                                     std::pair("compiles-at-run-time", &SourceSurvey::compiles_at_run_time),
                                     std::pair("also-compiles-ahead", &SourceSurvey::also_compiles_ahead),
                                     std::pair("empty", &SourceSurvey::is_empty),
                                     std::pair("placeholder", &SourceSurvey::is_placeholder)};
constexpr std::array survey_lists = {
    std::pair("libraries", &SourceSurvey::libraries), std::pair("tools", &SourceSurvey::tools),
    std::pair("variables", &SourceSurvey::variables), std::pair("cmake", &SourceSurvey::cmake_options)};

}  // namespace

std::string SourceSurvey::to_toml() const {
  std::vector<std::string> entries;
  for (const auto& [key, flag] : survey_flags) {
    if (this->*flag) entries.push_back(fmt::format("{} = true", key));
  }
  for (const auto& [key, list] : survey_lists) {
    if (!(this->*list).empty()) entries.push_back(fmt::format("{} = {}", key, toml_strings(this->*list)));
  }
  if (!placeholder_for.empty()) entries.push_back("placeholder-for = " + double_quoted(placeholder_for));
  return "{ " + join(entries, ", ") + " }";
}

SourceSurvey SourceSurvey::from_toml(const TomlValue& table) {
  SourceSurvey survey{.placeholder_for = table.string_or("placeholder-for")};
  for (const auto& [key, flag] : survey_flags) survey.*flag = table.boolean_or(key, false);
  for (const auto& [key, list] : survey_lists) survey.*list = table.strings_at(key);
  return survey;
}

SourceSurvey SourceSurvey::parse(std::string_view inline_table) {
  return from_toml(parse_literal(std::string(inline_table)));
}

}  // namespace gpustack
