#include "resolver/solution.h"

namespace gpustack {

bool LockedPackage::is_index_wheel() const {
  switch (source) {
    case Source::wheel:
      return true;
    case Source::sdist:
    case Source::recipe:
    case Source::direct:
    case Source::base:
      break;
  }
  return false;
}

bool LockedPackage::is_index_sdist() const {
  switch (source) {
    case Source::sdist:
      return true;
    case Source::wheel:
    case Source::recipe:
    case Source::direct:
    case Source::base:
      break;
  }
  return false;
}

bool LockedPackage::is_built_by_gpustack() const {
  switch (source) {
    case Source::recipe:
      return true;
    case Source::wheel:
    case Source::sdist:
    case Source::direct:
    case Source::base:
      break;
  }
  return false;
}

bool LockedPackage::is_users_source() const {
  switch (source) {
    case Source::direct:
      return true;
    case Source::wheel:
    case Source::sdist:
    case Source::recipe:
    case Source::base:
      break;
  }
  return false;
}

bool LockedPackage::is_of_base() const {
  switch (source) {
    case Source::base:
      return true;
    case Source::wheel:
    case Source::sdist:
    case Source::recipe:
    case Source::direct:
      break;
  }
  return false;
}

void Note::tell(Reporter& reporter) const {
  if (level == Level::detail) return reporter.detail(text);
  level == Level::warning ? reporter.warning(text, hints) : reporter.note(text, hints);
}

std::string to_string(LockedPackage::Source source) {
  switch (source) {
    case LockedPackage::Source::wheel:
      return "wheel";
    case LockedPackage::Source::sdist:
      return "sdist";
    case LockedPackage::Source::recipe:
      return "recipe";
    case LockedPackage::Source::base:
      return "base";
    case LockedPackage::Source::direct:
      break;
  }
  return "direct";
}

}  // namespace gpustack
