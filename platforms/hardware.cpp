#include "platforms/hardware.h"

#include <cctype>

#include "base/embedded.h"
#include "base/text.h"
#include "base/toml/value.h"

namespace gpustack {
namespace {

const TomlValue& hardware_document() {
  static const TomlValue document =
      parse_toml(embedded_content(platforms_files(), "hardware.toml"), "hardware.toml");
  return document;
}

MajorMinor hardware_number(std::string_view text) { return MajorMinor::parse(text).value(); }

std::vector<Hardware> read_machines() {
  std::vector<Hardware> machines;
  for (const TomlValue& row : hardware_document().children_at("machines")) {
    Hardware machine =
        unlisted_hardware(row.string_or("cpu", "x86_64"), hardware_number(row.at("capability").text));
    if (const TomlValue* glibc = row.find("glibc")) machine.glibc = hardware_number(glibc->text);
    if (const TomlValue* driver = row.find("driver"))
      machine.oldest_driver_cuda = hardware_number(driver->text);
    machine.is_tegra = row.boolean_or("tegra", false);
    if (machine.is_tegra) {
      machine.unsupported =
          "it is a Tegra system, where the wheels made for Arm servers install and import, and then fail at "
          "their first kernel";
    }
    for (const std::string_view name : split(row.at("names").text, ' ')) {
      machine.name = name;
      machines.push_back(machine);
    }
  }
  return machines;
}

std::vector<std::string> name_words(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : lower(name)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

const Hardware* machine_named(std::string_view word) {
  if (const TomlValue* alias = hardware_document().at("aliases").find(word)) word = alias->text;
  return find_by(known_hardware(), &Hardware::name, word);
}

}  // namespace

const std::vector<Hardware>& known_hardware() {
  static const std::vector<Hardware> machines = read_machines();
  return machines;
}

std::optional<Hardware> find_hardware(std::string_view name) {
  // A few neighbouring words spell the model; the rest are its maker, memory and form factor.
  constexpr std::size_t longest_run = 3;
  const std::vector<std::string> words = name_words(name);
  const Hardware* found = nullptr;
  for (std::size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (std::size_t last = first; last < std::min(words.size(), first + longest_run); ++last) {
      run += words[last];
      const Hardware* machine = machine_named(run);
      if (machine == nullptr) continue;
      if (found != nullptr && found != machine) return std::nullopt;
      found = machine;
    }
  }
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

MajorMinor likely_glibc(std::string_view cpu) {
  return hardware_number(hardware_document().at("likely-glibc").at(cpu).text);
}

Hardware supported_hardware(std::string_view name) {
  const auto machine = find_hardware(name);
  if (!machine) {
    std::vector<std::string> names;
    for (const Hardware& known : known_hardware()) names.push_back(known.name);
    for (const TomlValue& alias : hardware_document().children_at("aliases")) names.push_back(alias.key);
    const auto nearest = nearest_spelling(join(name_words(name), ""), names);
    throw Error(fmt::format("unknown hardware `{}`", name),
                {nearest ? fmt::format("did you mean `{}`?", machine_named(*nearest)->name)
                         : "name one machine, such as gb10, gh200, gb200, h100 or rtx4090",
                 "an unlisted GPU is `cpu` and `compute-capability` in place of `hardware`"});
  }
  if (!machine->unsupported.empty()) {
    throw Error(fmt::format("`{}` is not supported: {}", name, machine->unsupported),
                {"use the wheels that are built for its JetPack release",
                 fmt::format("JetPack 7.2 and later run server wheels: there, write `cpu = \"{}\"` and "
                             "`compute-capability = \"{}\"` in place of `hardware`",
                             machine->cpu, machine->capability.to_string())});
  }
  return *machine;
}

Hardware unlisted_hardware(std::string_view cpu, MajorMinor capability) {
  Hardware machine{.cpu = lower(trim(cpu)), .capability = capability};
  if (machine.cpu == "arm64") machine.cpu = "aarch64";
  if (machine.cpu == "amd64" || machine.cpu == "x86-64" || machine.cpu == "x64") machine.cpu = "x86_64";
  const TomlValue* glibc = hardware_document().at("glibc").find(machine.cpu);
  if (glibc == nullptr) throw Error(fmt::format("unknown CPU `{}`", cpu), {"write `aarch64` or `x86_64`"});
  machine.glibc = hardware_number(glibc->text);
  machine.name = fmt::format("{}-sm{}{}", machine.cpu, capability.major, capability.minor);

  const std::vector<TomlValue>& toolkits = hardware_document().children_at("toolkits");
  const TomlValue* range = &toolkits.front();
  for (const TomlValue& row : toolkits) {
    if (hardware_number(row.key) <= capability) range = &row;
  }
  machine.first_cuda = hardware_number(range->children.front().text);
  if (range->children.size() > 1) machine.last_cuda = hardware_number(range->children.back().text);
  machine.oldest_driver_cuda = machine.first_cuda;
  return machine;
}

}  // namespace gpustack
