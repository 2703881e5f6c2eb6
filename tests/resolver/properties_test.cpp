#include <gtest/gtest.h>

#include "tests/resolver/fake_catalog.h"

namespace gpustack {
namespace {

using Release = FakeCatalog::Release;

int roll(std::mt19937& random, int sides) {
  return static_cast<int>(random() % static_cast<unsigned>(sides));
}

std::string random_requirement(std::mt19937& random, int packages, int versions) {
  const std::vector<std::string> operators = {">=", ">=", "<=", "!=", "=="};
  std::string text = fmt::format("p{}{}", roll(random, packages), roll(random, 4) == 0 ? "[x]" : "");
  if (roll(random, 4) != 0)
    text += operators[random() % operators.size()] + std::to_string(1 + roll(random, versions));
  return text;
}

/// A few packages with cycles, extras, wheels that fit or not, and recipes.
struct SmallUniverse {
  std::vector<Release> releases;
  std::map<std::string, RecipeOffer> recipes;
  std::vector<std::string> roots;

  explicit SmallUniverse(unsigned seed) {
    std::mt19937 random(seed);
    const int packages = 3 + roll(random, 3);
    // Fewer than five, so that no package falls far enough to change the order of decisions.
    const int versions = 4;
    for (int package = 0; package < packages; ++package) {
      const std::string name = fmt::format("p{}", package);
      const bool is_gpu = roll(random, 3) == 0;
      for (int version = 1 + roll(random, 2); version <= versions; ++version) {
        Release release{name, std::to_string(version)};
        for (int count = roll(random, 3); count > 0; --count) {
          release.requirements.push_back(random_requirement(random, packages, versions) +
                                         (roll(random, 3) == 0 ? "; extra == 'x'" : ""));
        }
        if (is_gpu)
          release.facts =
              roll(random, 4) == 0 ? cpu_build() : gpu_build("13.0", roll(random, 3) == 0 ? "90" : "120");
        releases.push_back(release);
      }
      if (!is_gpu) continue;
      recipes[name] = {
          .package = name,
          .releases = {{*Version::parse(std::to_string(1 + roll(random, versions)))}},
          .requirements = std::vector{Requirement::parse(random_requirement(random, packages, versions))},
          .facts = gpu_build("13.0", "121")};
    }
    for (int count = 1 + roll(random, 3); count > 0; --count)
      roots.push_back(random_requirement(random, packages, versions));
  }

  Request request() const {
    Request request = gb10_request(roots);
    for (const auto& entry : recipes) request.recipe_packages.push_back(entry.first);
    request.recipe_offer = [this](const std::string& name, const auto& /*survey*/) {
      return recipes.at(name);
    };
    return request;
  }
};

/// Tries every option of each package, best first, in the order that a breadth-first walk meets them.
class BruteForce {
 public:
  explicit BruteForce(const SmallUniverse& universe) {
    for (auto release = universe.releases.rbegin(); release != universe.releases.rend(); ++release) {
      if (release->facts &&
          (!release->facts->is_gpu_build || release->facts->general.sass[0].to_string() == "90"))
        continue;
      Option option{*Version::parse(release->version)};
      for (const std::string& text : release->requirements)
        option.requirements.push_back(Requirement::parse(text));
      options_[release->name].push_back(option);
    }
    for (const auto& [name, recipe] : universe.recipes)
      options_[name].push_back({recipe.releases[0].version, *recipe.requirements, true});
    for (const std::string& text : universe.roots) require(Requirement::parse(text), start_);
  }

  std::string pins() { return extend(start_, 0).value_or("refused"); }

 private:
  struct Option {
    Version version;
    std::vector<Requirement> requirements;
    bool is_recipe = false;
  };
  struct State {
    std::vector<std::string> order;
    std::vector<Requirement> required;
    std::set<std::string> with_extra;
    std::map<std::string, const Option*> chosen;
  };

  static void expand(const Option& option, bool extra, State& state) {
    for (const Requirement& requirement : option.requirements) {
      if (requirement.marker.empty() != extra) require(requirement, state);
    }
  }

  static void require(const Requirement& requirement, State& state) {
    state.required.push_back(requirement);
    if (!contains(state.order, requirement.name)) state.order.push_back(requirement.name);
    if (!requirement.extras.empty() && state.with_extra.insert(requirement.name).second &&
        state.chosen.contains(requirement.name)) {
      expand(*state.chosen[requirement.name], true, state);
    }
  }

  std::optional<std::string> extend(const State& state, std::size_t next) {
    for (const Requirement& requirement : state.required) {
      const auto chosen = state.chosen.find(requirement.name);
      if (chosen != state.chosen.end() && !requirement.specifiers.contains(chosen->second->version))
        return std::nullopt;
    }
    if (next == state.order.size()) {
      std::vector<std::string> pins;
      for (const auto& [name, option] : state.chosen)
        pins.push_back(name + " " + option->version.to_string() + (option->is_recipe ? " (recipe)" : ""));
      return join(pins, ", ");
    }
    const std::string& name = state.order[next];
    for (const Option& option : options_[name]) {
      State trial = state;
      trial.chosen[name] = &option;
      expand(option, false, trial);
      if (state.with_extra.contains(name)) expand(option, true, trial);
      if (auto found = extend(trial, next + 1)) return found;
    }
    return std::nullopt;
  }

  std::map<std::string, std::vector<Option>> options_;
  State start_;
};

TEST(ResolverProperties, AgreesWithBruteForce) {
  int refused = 0;
  constexpr unsigned universes = 800;
  for (unsigned seed = 0; seed < universes; ++seed) {
    const SmallUniverse universe(seed);
    FakeCatalog catalog(universe.releases, 0.5, seed);
    const std::string expected = BruteForce(universe).pins();
    ASSERT_EQ(pins_of(resolve(universe.request(), catalog)), expected) << "seed " << seed;
    refused += expected == "refused" ? 1 : 0;
  }
  EXPECT_GT(refused, universes / 10);
  EXPECT_LT(refused, universes * 9 / 10);
}

/// Rising lower bounds, with enough caps to force many packages off their newest version.
std::vector<Release> large_universe(int packages, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Release> releases;
  for (int package = 0; package < packages; ++package) {
    std::vector<int> needed;
    for (int count = 0; count < 3 && package + 1 < packages; ++count) {
      needed.push_back(count == 0 ? package + 1 : package + 1 + roll(random, packages - package - 1));
    }
    for (int version = 1; version <= 20; ++version) {
      Release release{fmt::format("p{}", package), std::to_string(version)};
      for (const int other : needed) {
        const int floor = std::max(1, version - 3 - roll(random, 8));
        release.requirements.push_back(fmt::format(
            "p{}>={}{}", other, floor, roll(random, 8) == 0 ? fmt::format(",<={}", floor + 2) : ""));
      }
      releases.push_back(release);
    }
  }
  return releases;
}

TEST(ResolverProperties, DoesNotDependOnTheCache) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const std::vector<Release> releases = large_universe(40 + 40 * static_cast<int>(seed), seed);
    const Request request = gb10_request({"p0", "p7"});
    FakeCatalog full(releases);
    const std::string expected = pins_of(resolve(request, full));
    ASSERT_NE(expected, "refused");
    for (const double share : {0.0, 0.4}) {
      FakeCatalog partial(releases, share, seed);
      EXPECT_EQ(pins_of(resolve(request, partial)), expected) << "seed " << seed;
      // So a lock that worked online works offline afterwards.
      const std::set<std::string> fetched = partial.asked();
      const std::set<std::string> needed = full.asked();
      EXPECT_TRUE(std::includes(fetched.begin(), fetched.end(), needed.begin(), needed.end()));
    }
  }
}

TEST(ResolverProperties, AFailedDownloadNeverChangesTheAnswer) {
  const std::vector<Release> releases = large_universe(12, 1);
  const Request request = gb10_request({"p0"});
  FakeCatalog whole(releases);
  const std::string expected = pins_of(resolve(request, whole));
  int survived = 0;
  int failed = 0;
  for (const std::string& file : whole.asked()) {
    FakeCatalog faulty(releases, 0);
    faulty.broken = {file};
    try {
      EXPECT_EQ(pins_of(resolve(request, faulty)), expected) << file;
      ++survived;
    } catch (const Error&) {
      ++failed;
    }
  }
  EXPECT_GT(survived, 0);
  EXPECT_GE(failed, 12);
}

}  // namespace

}  // namespace gpustack
