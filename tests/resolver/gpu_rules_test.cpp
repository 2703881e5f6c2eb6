#include <gtest/gtest.h>

#include "tests/resolver/fake_catalog.h"

namespace gpustack {
namespace {

using Releases = std::vector<FakeCatalog::Release>;

constexpr std::int64_t a_day = std::int64_t{24} * 3600;

std::variant<Solution, Impasse> solve(const Releases& releases, const Request& request) {
  FakeCatalog catalog(releases, 0);
  return resolve(request, catalog);
}

LockedPackage package_of(const std::variant<Solution, Impasse>& outcome, const std::string& name) {
  for (const LockedPackage& package : std::get<Solution>(outcome).packages) {
    if (package.name == name) return package;
  }
  throw std::logic_error(name + " is not in the solution");
}

using Texts = std::vector<std::string>;

Releases torches() {
  return {{"torch", "2.9.1", {}, cpu_build()},
          {"torch", "2.13.0", {}, gpu_build("13.0", "120")},
          {"torch", "2.14.1", {}, gpu_build("13.0", "120")},
          {"torch", "2.16.0", {}, gpu_build("13.2", "120")}};
}

TEST(GpuRules, PrefersTheTargetsMinorAndReadsNoFurther) {
  FakeCatalog catalog(torches());
  const auto outcome = resolve(gb10_request({"torch"}), catalog);
  EXPECT_EQ(pins_of(outcome), "torch 2.14.1");
  EXPECT_EQ(
      words_of(outcome),
      "torch 2.14.1 is not the newest: torch 2.16.0 is built for CUDA 13.2, and the target is CUDA 13.0\n"
      "hint: to try it, set cuda = \"13.2\"\n");
  EXPECT_EQ(catalog.read.size(), 2);
  EXPECT_EQ(pins_of(solve(torches(), gb10_request({"torch"}, MajorMinor{13, 2}))), "torch 2.16.0");
}

TEST(GpuRules, AnImpliedMinorHoldsBackFourReleasesAtMost) {
  Releases releases = torches();
  for (const char* version : {"2.17.0", "2.18.0", "2.19.0"})
    releases.push_back({"torch", version, {}, gpu_build("13.2", "120")});
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"torch"}))), "torch 2.14.1");
  releases.push_back({"torch", "2.20.0", {}, gpu_build("13.2", "120")});
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"torch"}))), "torch 2.20.0");
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"torch"}, MajorMinor{13, 0}))), "torch 2.14.1");
}

TEST(GpuRules, RefusesACpuBuildWithTheWaysOut) {
  Request request = gb10_request({"torch==2.9.1"});
  request.vendors_off = {{.run_by = "PyTorch", .packages = {{"torch"}}, .how_to_turn_on = "say so"}};
  const auto refused = solve(torches(), request);
  EXPECT_EQ(words_of(refused),
            "no stack fits gb10 (CUDA 13.0, Python 3.12)\n"
            "  you require torch==2.9.1\n"
            "  torch 2.9.1 is a CPU build\n"
            "hint: PyTorch runs an index that lists torch, and it was not asked; to turn it on, say so\n");
  EXPECT_EQ(leads_of(refused, Lead::Kind::next_release), Texts{"torch>=2.13.0,<2.14"});
  EXPECT_EQ(leads_of(refused, Lead::Kind::allow_cpu), Texts{"torch"});
  request.allow_cpu = PackageList(std::set<std::string>{"torch"});
  EXPECT_EQ(pins_of(solve(torches(), request)), "torch 2.9.1");
}

TEST(GpuRules, AnExtensionThatInsistsOnAMinorGetsIt) {
  Releases releases = torches();
  releases.push_back({"torchaudio", "2.11.0", {}, gpu_build("13.0", "120")});
  const auto outcome = solve(releases, gb10_request({"torch", "torchaudio==2.11.0"}, MajorMinor{13, 2}));
  EXPECT_EQ(pins_of(outcome), "torch 2.14.1, torchaudio 2.11.0");
  EXPECT_EQ(package_of(outcome, "torchaudio").added, std::vector<std::string>{"torch>=2.11.0.dev0"});
  EXPECT_EQ(words_of(outcome),
            "torch 2.14.1 is not the newest:\n"
            "  you require torchaudio==2.11.0\n"
            "  torchaudio 2.11.0 requires torch built for CUDA 13.0\n"
            "  that rules out torch 2.16.0\n"
            "hint: `gpustack lock --fix -P 'torch>=2.16.0'` looks for a way to take it\n");
}

TEST(GpuRules, PtxThatTheAssumedDriverCannotCompileNamesTheDriver) {
  WheelFacts facts = gpu_build("13.2", "80");
  facts.general.ptx = facts.general.sass;
  const Releases releases = {{"ctranslate2", "5", {}, gpu_build("13.0", "120")},
                             {"ctranslate2", "6", {}, facts}};
  const std::string driver = driver_for_cuda({13, 2});
  const std::string hint = fmt::format(
      "hint: driver {0} or later runs ctranslate2 6; if gb10 has one, add to gpu-stack.toml: driver = "
      "\"{0}\"\n",
      driver);
  for (const char* requirement : {"ctranslate2", "ctranslate2==6"}) {
    Request request = gb10_request({requirement});
    const auto outcome = solve(releases, request);
    if (std::holds_alternative<Impasse>(outcome)) {
      EXPECT_EQ(leads_of(outcome, Lead::Kind::driver), Texts{"13.2"});
    } else {
      EXPECT_NE(words_of(outcome).find(hint), std::string::npos) << words_of(outcome);
    }
    request.targets = {make_target(supported_hardware("gb10"), *Version::parse("3.12"), {}, driver)};
    EXPECT_EQ(pins_of(solve(releases, request)), "ctranslate2 6");
  }
}

Releases runtimes() {
  return {{"app", "1", {"onnxruntime<1.22"}},
          {"onnxruntime", "1.21.0", {}, cpu_build()},
          {"onnxruntime-gpu", "1.21.0", {}, gpu_build("13.0", "90a")},
          {"onnxruntime-gpu", "1.29.0", {}, gpu_build("13.0", "121a", {"libcudnn.so.9", "libnvinfer.so.10"})},
          {"nvidia-cudnn-cu13", "8.9.0", {}, cpu_build()},
          {"nvidia-cudnn-cu13", "9.1.0", {}, cpu_build()},
          {"nvidia-cudnn-cu13", "10.0.0", {}, cpu_build()}};
}

TEST(GpuRules, AStaleBoundGetsItsOverrideAndTheTwinGivesWay) {
  Request request = gb10_request({"app"});
  const auto refused = solve(runtimes(), request);
  EXPECT_EQ(words_of(refused),
            "no stack fits gb10 (CUDA 13.0, Python 3.12)\n"
            "  you require app\n"
            "  app 1 requires onnxruntime<1.22\n"
            "  for the GPU, onnxruntime-gpu takes the place of onnxruntime\n"
            "  onnxruntime-gpu 1.21.0 has no code for gb10 (sm_121), only sm_90a\n");
  EXPECT_EQ(leads_of(refused, Lead::Kind::next_release), Texts{"onnxruntime>=1.29.0,<1.30"});
  EXPECT_EQ(leads_of(refused, Lead::Kind::allow_cpu), Texts{"onnxruntime-gpu"});
  request.overrides = {Requirement::parse("onnxruntime>=1.29.0")};
  const auto outcome = solve(runtimes(), request);
  EXPECT_EQ(pins_of(outcome), "app 1, nvidia-cudnn-cu13 9.1.0, onnxruntime-gpu 1.29.0");
  const LockedPackage runtime = package_of(outcome, "onnxruntime-gpu");
  EXPECT_EQ(runtime.stands_in_for, std::vector<std::string>{"onnxruntime"});
  EXPECT_EQ(runtime.added, std::vector<std::string>{"nvidia-cudnn-cu13>=9,<10"});
  EXPECT_EQ(runtime.system_libraries, std::vector<std::string>{"libnvinfer.so.10"});

  request = gb10_request({"app"});
  request.allow_cpu = PackageList(std::set<std::string>{"onnxruntime"});
  EXPECT_EQ(pins_of(solve(runtimes(), request)), "app 1, onnxruntime 1.21.0");
}

TEST(GpuRules, AConstraintOnATwinBindsItsGpuPackage) {
  Releases releases = runtimes();
  releases.push_back({"onnxruntime-gpu", "1.30.0", {}, gpu_build("13.0", "121a")});
  Request request = gb10_request({"onnxruntime"});
  request.constraints = {Requirement::parse("onnxruntime<1.30")};
  EXPECT_EQ(pins_of(solve(releases, request)), "nvidia-cudnn-cu13 9.1.0, onnxruntime-gpu 1.29.0");
}

TEST(GpuRules, ANameThatPromisesANewerCudaIsRefusedUnread) {
  Releases releases = torches();
  for (const char* version : {"1", "2"})
    releases.push_back({"frames-cu13", version, {"torch"}, gpu_build("13.0", "120")});
  FakeCatalog catalog(releases);
  const std::string words = words_of(resolve(gb10_request({"frames-cu13"}, MajorMinor{12, 9}), catalog));
  EXPECT_NE(words.find("frames-cu13 2 is for CUDA 13"), std::string::npos) << words;
  EXPECT_TRUE(catalog.read.empty());
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"frames-cu13"}))), "frames-cu13 2, torch 2.14.1");
}

TEST(GpuRules, ALibraryOfTheWrongMajorIsAConflict) {
  const std::string words =
      words_of(solve(runtimes(), gb10_request({"onnxruntime-gpu>=1.29", "nvidia-cudnn-cu13<9"})));
  EXPECT_NE(words.find("onnxruntime-gpu 1.29.0 requires nvidia-cudnn-cu13>=9,<10\n  no release of "
                       "nvidia-cudnn-cu13 meets both"),
            std::string::npos)
      << words;
}

TEST(GpuRules, AnUnlistedPackageIsJudgedByItsBinary) {
  Releases releases = torches();
  releases.push_back({"kernels", "1", {"torch"}, gpu_build("13.0", "120"), 100 * a_day});
  releases.push_back({"kernels", "2", {"torch"}, gpu_build("13.0", "90"), 400 * a_day});
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"kernels"}))), "kernels 1, torch 2.14.1");

  releases.back().upload_time = 500 * a_day;
  EXPECT_EQ(words_of(solve(releases, gb10_request({"kernels"}))),
            "on gb10 (CUDA 13.0, Python 3.12), the GPU rules hold kernels 1 more than a year behind 2\n"
            "  kernels 2 has no code for gb10 (sm_121), only sm_90\n");
  EXPECT_EQ(leads_of(solve(releases, gb10_request({"kernels"})), Lead::Kind::old_release),
            Texts{"kernels==1"});
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"kernels==1"}))), "kernels 1, torch 2.14.1");
  Request trusting = gb10_request({"kernels"});
  trusting.assume_fit = PackageList(std::set<std::string>{"kernels"});
  EXPECT_EQ(pins_of(solve(releases, trusting)), "kernels 2, torch 2.14.1");
}

TEST(GpuRules, SaysWhatTheyHoldBackBehindAnOrdinaryClash) {
  Releases releases = torches();
  releases.insert(releases.end(), {{"server", "1", {}},
                                   {"server", "2", {"kernels"}},
                                   {"server", "3", {"unpublished"}},
                                   {"kernels", "1", {"torch"}, gpu_build("13.0", "90a")}});
  EXPECT_EQ(words_of(solve(releases, gb10_request({"server"}))),
            "server 1 is not the newest:\n"
            "  server 2 requires kernels\n"
            "  kernels 1 has no code for gb10 (sm_121), only sm_90a\n"
            "hint: `gpustack lock --fix -P 'server>=2'` looks for a way to take it\n");
}

TEST(GpuRules, PtxThatTheDefaultDriverCannotCompileAsksForTheDriver) {
  WheelFacts facts = gpu_build("13.2", "80");
  facts.general.ptx = facts.general.sass;
  const auto refused = solve({{"onnxruntime-gpu", "1.40", {}, facts}}, gb10_request({"onnxruntime-gpu"}));
  EXPECT_EQ(leads_of(refused, Lead::Kind::driver), Texts{"13.2"});
}

TEST(GpuRules, AnotherCudaMajorIsTakenBeforeOldReleasesAreRead) {
  Releases releases = {{"nvidia-nccl-cu12", "2.30", {}, cpu_build()},
                       {"nvidia-nccl-cu13", "2.30", {}, cpu_build()},
                       {"xgboost", "3.4", {"nvidia-nccl-cu13"}, gpu_build("13.0", "120")},
                       {"xgboost-cu12", "3.4", {"nvidia-nccl-cu12"}, gpu_build("12.9", "120")},
                       {"tensorflow", "2.30", {}, gpu_build("12.9", "120")},
                       {"tensorflow", "2.31", {"nvidia-nccl-cu12"}, gpu_build("12.9", "120")}};
  FakeCatalog catalog(releases);
  EXPECT_EQ(pins_of(resolve(gb10_request({"xgboost", "tensorflow"}), catalog)),
            "nvidia-nccl-cu12 2.30, tensorflow 2.31, xgboost-cu12 3.4");
  EXPECT_FALSE(catalog.read.contains("tensorflow-2.30-py3-none-manylinux_2_28_aarch64.whl"));
}

TEST(GpuRules, TwoGpuPackagesNeverOwnOneFile) {
  WheelFacts facts = gpu_build("13.0", "120");
  facts.owns = {"shared"};
  Releases releases = torches();
  for (const char* name : {"left", "right"}) releases.push_back({name, "1", {"torch"}, facts});
  const std::string words = words_of(solve(releases, gb10_request({"left", "right"})));
  EXPECT_NE(words.find("install the same files"), std::string::npos) << words;
}

TEST(GpuRules, AFamilyGivesTheDistributionForTheTargetsCuda) {
  const Releases releases = {
      {"cupy-cuda12x", "14.0", {}, gpu_build("12.9", "120")},
      {"cupy-cuda13x", "14.0", {}, gpu_build("13.0", "120")},
      {"jax",
       "0.9",
       {"jax-cuda12-plugin; extra == 'cuda12' or extra == 'cuda'", "jax-cuda13-plugin; extra == 'cuda13'"}},
      {"jax-cuda12-plugin", "0.9", {}, gpu_build("12.9", "120")},
      {"jax-cuda13-plugin", "0.9", {}, gpu_build("13.0", "120")}};
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"cupy", "jax"}))),
            "cupy-cuda13x 14.0, jax 0.9, jax-cuda13-plugin 0.9");
  const std::string older = "cupy-cuda12x 14.0, jax 0.9, jax-cuda12-plugin 0.9";
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"cupy", "jax"}, MajorMinor{12, 9}))), older);
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"cupy-cuda12x", "jax[cuda12]"}))), older);
  FakeCatalog catalog(releases);
  EXPECT_EQ(pins_of(resolve(gb10_request({"jax[cuda]"}), catalog)), "jax 0.9, jax-cuda12-plugin 0.9");
  EXPECT_EQ(catalog.read.size(), 1);
  EXPECT_EQ(pins_of(solve(releases, gb10_request({"jax[cuda13]"}, MajorMinor{12, 9}))), "refused");
}

TEST(GpuRules, AWheelBeatsARecipeUntilItIsTwoYearsOlder) {
  const Releases releases = {{"tool", "1", {}, gpu_build("13.0", "120"), 100 * a_day}};
  std::int64_t date = 800 * a_day;
  Request request = gb10_request({"tool"});
  request.recipe_packages = {"tool"};
  request.recipe_offer = [&](const std::string& name, const auto& /*survey*/) {
    return RecipeOffer{.package = name,
                       .releases = {{.version = *Version::parse("2"), .date = date}},
                       .facts = gpu_build("13.0", "121")};
  };
  EXPECT_EQ(pins_of(solve(releases, request)), "tool 1");
  date = 900 * a_day;
  EXPECT_EQ(pins_of(solve(releases, request)), "tool 2 (recipe)");
}

TEST(GpuRules, TheOldLockHoldsWhileItFits) {
  Request request = gb10_request({"torch"});
  request.preferences["torch"] = {*Version::parse("2.13.0")};
  EXPECT_EQ(pins_of(solve(torches(), request)), "torch 2.13.0");
  request.preferences["torch"] = {*Version::parse("2.9.1")};
  EXPECT_EQ(pins_of(solve(torches(), request)), "torch 2.14.1");
}

TEST(GpuRules, JointTargetsGetOneStackThatFitsBoth) {
  WheelFacts both = gpu_build("13.0", "90");
  both.general.sass.push_back(*Architecture::parse("120"));
  const Releases releases = {{"torch", "2.13.0", {}, both},
                             {"torch", "2.14.1", {}, gpu_build("13.0", "120")}};
  Request request = gb10_request({"torch"});
  request.targets.push_back(make_target(supported_hardware("gh200"), *Version::parse("3.12")));
  EXPECT_EQ(pins_of(solve(releases, request)), "torch 2.13.0");
}

TEST(Explanations, StayShortWhenThousandsOfReleasesFail) {
  Releases releases = {{"http", "1", {}}, {"http", "2", {}}};
  for (int version = 1; version <= 600; ++version) {
    releases.push_back({"client", std::to_string(version), {fmt::format("core=={}", version)}});
    releases.push_back({"core", std::to_string(version), {"http>=2"}});
  }
  FakeCatalog catalog(releases);
  EXPECT_EQ(words_of(resolve(gb10_request({"http<2", "client"}), catalog)),
            "no stack fits gb10 (CUDA 13.0, Python 3.12)\n"
            "  you require http<2 and client\n"
            "  client 600 requires core==600 (599 other releases of it fared no better)\n"
            "  core 600 requires http>=2\n"
            "  no release of http meets both\n");
}

}  // namespace

}  // namespace gpustack
