#include <gtest/gtest.h>

#include "base/text.h"
#include "platforms/fit.h"
#include "recipes/build/build_log.h"
#include "recipes/build/jobs.h"
#include "recipes/build/plan.h"
#include "recipes/format/architectures.h"
#include "recipes/format/general.h"
#include "recipes/format/recipe_files.h"
#include "recipes/offers.h"
#include "system/files.h"

namespace gpustack {
namespace {

using Words = std::vector<std::string>;
constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;
constexpr const char* no_project = "/nonexistent";

Target target_for(const char* hardware, MajorMinor cuda, const char* python = "3.12") {
  return make_target(supported_hardware(hardware), Version::parse(python).value(), cuda);
}

std::string fault_of(std::string_view recipe) {
  try {
    parse_recipe(recipe, "tiny.toml");
  } catch (const Error& fault) {
    return fault.what() + ("; " + join(fault.hints(), "; "));
  }
  return "accepted";
}

TEST(Placeholders, OnlyNamesInBracesAreFilled) {
  const Placeholders values{{"a", "{b}"}, {"b", "2"}};
  EXPECT_EQ(fill_placeholders("{a} ${LIST} {} {\"k\": {b}} {{a}} {", values),
            "{b} ${LIST} {} {\"k\": 2} {a} {");
  EXPECT_THROW(fill_placeholders("{c}", values), Error);
}

TEST(RecipeFormat, FaultsNameTheirLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\ntool = []", "tiny.toml:2: unknown key `tool`; did you mean `tools`?"},
      {"cuda = '13'", "tiny.toml:1: "},
      {"libraries = ['cublass']", "`libraries` cannot be `cublass`"},
      {"memory-per-job = 0", "a positive number of GiB"},
      {"memory-per-job = nan", "a positive number of GiB"},
      {"[[steps]]\nrun = 'make -j'", "tiny.toml:2: `run` must be a list"},
      {"[[steps]]\nrun = ['make', '-j{job}']", "unknown placeholder `{job}`; did you mean `{jobs}`?"},
      {"[[steps]]\nrun = ['{cudnn_home}']", "unknown placeholder `{cudnn_home}`"},
      {"[[edits]]\nfile = '../x'\nfind = 'a'\nreplace = ''", "must be a path inside the source"},
      {"[[cases]]\nvalues = { x = '1' }", "`x` needs a default"},
      {"releases = [{ version = '1', git = 'a' }]", "is not pinned: give its `tag` or `commit`"},
      {"releases = [{ version = '1', git = 'a', commit = 'abc123' }]", "all 40 hexadecimal digits"},
      {"releases = [{ version = '1', git = 'a', tag = '--upload-pack=x' }]", "`tag` cannot be"},
      {"releases = [{ version = '1', archive = 'a.tar' }]", "is not pinned: give its `sha256`"},
      {"releases = [{ version = '1', path = '/a' }]", "must be a path inside the project"},
      {"releases = [{ version = '1', git = 'https://u:p@a.example/b', tag = 'v' }]",
       "cannot hold credentials"},
      {"releases = [{ version = '1', path = 'a' }, { version = '1.0', path = 'a' }]", "listed twice"},
      {"[source]\npath = 'a'", "`source` needs `releases`"}};
  for (const auto& [recipe, expected] : cases) {
    EXPECT_NE(fault_of(recipe).find(expected), std::string::npos) << recipe << "\n" << fault_of(recipe);
  }
}

TEST(RecipeFormat, TheDigestCoversOnlyWhatShapesAWheel) {
  const auto digest = [](const std::string& text) { return parse_recipe(text, "a.toml").digest; };
  const std::string base = "environment = { A = '1' }\n";
  EXPECT_EQ(digest(base), digest("# note\nminutes = 4\nevidence = 'built'\n[environment]\nA = \"1\""));
  EXPECT_NE(digest(base), digest("environment = { A = '2' }"));
  EXPECT_NE(digest(base), digest(base + "tools = ['ninja']"));
}

RecipeOffer offer_for(const fs::path& root, const std::string& package, const std::vector<Target>& targets) {
  return recipe_offer(root, choose_recipe(root, package, std::nullopt, {}), targets);
}

TEST(Offers, EveryBuiltInRecipeFitsTheMachinesThatNeedIt) {
  const Words packages = recipe_packages(no_project);
  EXPECT_EQ(packages.size(), 18U);
  for (const std::string& package : packages) {
    for (const Target& target : {target_for("gb10", {13, 0}), target_for("gh200", {12, 8})}) {
      Recipe recipe = choose_recipe(no_project, package, std::nullopt, {});
      // Its sdist's own files say that it needs CUDA.
      if (recipe.is_general && recipe.releases.empty())
        recipe = choose_recipe(no_project, package, SourceSurvey{.libraries = {"cudart"}}, {});
      const RecipeOffer offer = recipe_offer(no_project, recipe, {target});
      EXPECT_EQ(offer.package, package);
      EXPECT_EQ(offer.obstacle, "") << package;
      EXPECT_EQ(offer.facts.general.sass.size(), 1U) << package;
      EXPECT_FALSE(find_misfit(offer.facts, target)) << package;
      EXPECT_NE(offer.builds_sdist, !offer.releases.empty()) << package;
    }
  }
}

TEST(Offers, JointTargetsGetOneBuild) {
  const RecipeOffer offer =
      offer_for(no_project, "llama-cpp-python", {target_for("gb10", {13, 0}), target_for("gh200", {13, 0})});
  EXPECT_EQ(offer.facts.general.to_string(), "sm_90 sm_121");
  EXPECT_EQ(offer.facts.needed_libraries, (Words{"libcublas.so.13", "libcublasLt.so.13", "libcudart.so.13"}));
  EXPECT_EQ(architecture_setting(load_recipe(no_project, "llama-cpp-python").architectures,
                                 offer.facts.general.sass),
            "90-real;121-real");
}

TEST(Offers, ACompilerThatPredatesTheGpuBuildsForItsSiblingWhereThatRuns) {
  const std::vector<Target> spark{target_for("gb10", {12, 8})};
  EXPECT_EQ(offer_for(no_project, "causal-conv1d", spark).facts.general.to_string(), "sm_120");
  EXPECT_EQ(offer_for(no_project, "onnxruntime-gpu", spark).obstacle,
            "the recipe needs CUDA 12.9 or later to compile for gb10");
}

TEST(Offers, BoundsBecomeObstaclesOrDropReleases) {
  EXPECT_EQ(offer_for(no_project, "onnxruntime-gpu", {target_for("gb10", {13, 0}, "3.10")}).obstacle,
            "the recipe needs Python >=3.11, not 3.10");
  const auto newest =
      offer_for(no_project, "onnxruntime-gpu", {target_for("gh200", {12, 8})}).releases.back();
  EXPECT_EQ(newest.pin, "v1.29.0");
}

TEST(Offers, AProjectAddsAndReplacesRecipes) {
  const TemporaryFolder project;
  const auto& root = project.path();
  EXPECT_EQ(recipes_digest(root, 2), "");
  write_file(root / "gpu-stack-recipes/Flash_Attn.toml", "minutes = 2");
  write_file(root / "gpu-stack-recipes/x.toml",
             "package = 'tiny'\nreleases = [{ version = '1', path = 'src' }]");
  write_file(root / "src/kernel.cu", "one\n");
  EXPECT_EQ(recipe_packages(root).size(), 19U);
  EXPECT_EQ(offer_for(root, "flash-attn", {target_for("gb10", {13, 0})}).cost, "about 2 minutes");

  const std::string before = recipes_digest(root, 2);
  write_file(root / "src/build/kernel.o", "litter");
  write_file(root / "src/kernel.cu", "one\r\n");
  write_file(root / "gpu-stack-recipes/Flash_Attn.toml", "# measured\r\nminutes=2\r\n");
  EXPECT_EQ(recipes_digest(root, 2), before);
  write_file(root / "src/kernel.cu", "two");
  EXPECT_NE(recipes_digest(root, 2), before);

  write_file(root / "gpu-stack-recipes/tiny.toml", "");
  EXPECT_THROW(recipe_packages(root), Error);
}

class Limits : public testing::Test {
 protected:
  void SetUp() override {
    TearDown();
    write_file(root_.path() / "proc/meminfo", "MemTotal: 125000000 kB\nMemAvailable:   104857600 kB\n");
  }
  void TearDown() override {
    for (const char* name : {"SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK", "SLURM_MEM_PER_NODE",
                             "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE"}) {
      unsetenv(name);
    }
  }
  void write(const std::string& name, const std::string& text) {
    write_file(root_.path() / name, text + "\n");
  }
  BuildLimits read() { return read_build_limits(root_.path()); }

  TemporaryFolder root_;
};

TEST_F(Limits, AParentCgroupCounts) {
  EXPECT_EQ(read().memory, 100 * gibibyte);
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  write("sys/fs/cgroup/job/memory.max", std::to_string(16 * gibibyte));
  write("sys/fs/cgroup/job/memory.current", std::to_string(7 * gibibyte));
  write("sys/fs/cgroup/job/memory.stat", "anon 5\ninactive_file " + std::to_string(3 * gibibyte));
  write("sys/fs/cgroup/job/cpu.max", "50000 100000");
  EXPECT_EQ(read().memory, 12 * gibibyte);
  EXPECT_EQ(read().cores, 1);
}

TEST_F(Limits, OldCgroupsCount) {
  write("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(8 * gibibyte));
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(read().memory, 8 * gibibyte);
}

TEST_F(Limits, SlurmCounts) {
  setenv("SLURM_MEM_PER_NODE", "0", 1);
  EXPECT_EQ(read().memory, 100 * gibibyte);
  setenv("SLURM_MEM_PER_GPU", "5120", 1);
  EXPECT_EQ(read().memory, 5 * gibibyte);
  setenv("SLURM_GPUS_ON_NODE", "4", 1);
  EXPECT_EQ(read().memory, 20 * gibibyte);
  setenv("SLURM_MEM_PER_CPU", "2048", 1);
  setenv("SLURM_CPUS_PER_TASK", "4", 1);
  EXPECT_EQ(read().memory, 8 * gibibyte);
}

TEST(Jobs, MemoryIsKeptInReserve) {
  EXPECT_EQ(jobs_within({20, 112 * gibibyte}, 6 * gibibyte), 16);
  EXPECT_EQ(jobs_within({20, 112 * gibibyte}, gibibyte), 20);
  EXPECT_EQ(jobs_within({20, 6 * gibibyte}, 6 * gibibyte), 1);
  EXPECT_EQ(jobs_within({20, 5 * gibibyte}, 6 * gibibyte), 0);
}

TEST(Log, KeepsTheFirstComplaintOfALongOutput) {
  struct Watcher : Reporter {
    void status(std::string_view text) override { last = text; }
    std::string last;
  } watcher;
  const TemporaryFolder folder;
  BuildLog log(folder.path() / "log", {{"Killed", "fewer jobs"}}, watcher);
  log.start_step("compile", {});
  log.write("GET https://me:secret@a.example/x\n[3/9] a.cu\na.cu(1): err");
  log.write("or: bad\nKilled\n");
  for (int line = 0; line < 100; ++line) log.write("noise\n");
  log.finish_step();
  EXPECT_EQ(join(log.telling_lines(), "|"),
            "a.cu(1): error: bad|Killed|noise|noise|...|noise|noise|noise|noise|noise|noise");
  EXPECT_EQ(log.advice(), Words{"fewer jobs"});
  EXPECT_EQ(watcher.last, "compile [3/9]");
  EXPECT_EQ(read_file(folder.path() / "log").find("secret"), std::string::npos);
}

TEST(PlanText, StaysValidForAShell) {
  const Process process{.arguments = {"cc", "/w/a.c", "-DX=it's /w/b"}, .variables = {{"TEST_ONLY", "a b"}}};
  const auto lines =
      describe_plan({.work = "/w", .steps = {{"one", process}, {"two", Process{.arguments = {"ld"}}}}});
  EXPECT_EQ(lines.at(0),
            (Words{"WORK=/w", "export TEST_ONLY='a b'", R"(cc $WORK/a.c '-DX=it'\''s '"$WORK"'/b')"}));
  EXPECT_EQ(lines.at(1), (Words{"unset TEST_ONLY", "ld"}));
}

}  // namespace
}  // namespace gpustack
