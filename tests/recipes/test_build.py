"""Recipes from lock to import, on a tiny CUDA package and the real nvcc."""

import json
import re
import shutil
import sys
import time

import pytest

from support.host import FOREIGN, HOST
from support.packages import ARM, tarball_of
from support.paths import GPUSTACK, ROOT
from support.sources import commit_all, cuda_here, git, needs_nvcc, target_this_machine, write_tree

TINY = {path.name: path.read_text() for path in (ROOT / "tests/data/tiny-cuda").iterdir() if path.is_file()}

FROM_FOLDER = 'releases = [{ version = "1.0", path = "tiny" }]\n'
ARCHITECTURES = '[architectures]\nformat = "-gencode=arch=compute_{sm},code=sm_{sm}"\n'


def step(*words, name="step"):
    return f'[[steps]]\nname = "{name}"\nrun = {json.dumps(words)}\n'


def compile_step(source="kernel.cu", architectures="{architectures}", *more):
    words = ["nvcc", architectures, "-shared", "-Xcompiler=-fPIC", source, "-o", "libkernel.so", *more]
    return step(*words, name="compile")


def pack_step(version="{version}", libraries=("libkernel.so",)):
    return step("{python}", "pack.py", "{out}", version, *libraries, name="pack")


STEPS = ARCHITECTURES + compile_step() + pack_step()
# For tests that need a toolkit to be present, and no kernel.
QUICK = step("true")


def set_up(project, recipe, capability="9.0", lock=True):
    write_tree(project, "tiny", TINY)
    project.write("gpu-stack-recipes/tiny-cuda.toml", f"memory-per-job = 0.1\n{recipe}".encode())
    target_this_machine(project, "tiny-cuda", compute_capability=capability)
    if lock:
        project.run("lock", "--no-uv")


def built(project, *flags, **options):
    return project.run("build", "--json", *flags, **options).json()["builds"][0]


@needs_nvcc
def test_sync_builds_an_sdist_and_plain_uv_then_installs_it(project, index):
    index.wheel("helper", "1.0")
    index.wheel("build-tool", "1.0")
    index.sdist("tiny-cuda", "1.0", ["helper"], members=TINY)
    tool = step("{python}", "-c", "import build_tool")
    set_up(project, f'tools = ["build-tool"]\n{STEPS}{tool}', lock=False)
    project.run("lock")
    assert project.packages()["tiny-cuda"]["source"] == "recipe"
    committed = project.snapshot()

    assert "run `gpustack sync`" in project.uv("sync", status=1).stderr
    assert "--no-build forbids" in project.run("sync", "--no-check", "--no-build", status=1).stderr
    assert "Built tiny-cuda 1.0" in project.run("sync", "--no-check").stderr
    assert project.installed() == {"tiny-cuda": "1.0", "helper": "1.0"}
    project.execute(".venv/bin/python", "-c", "import tiny_cuda; assert tiny_cuda.answer() in (42, -1)")

    shutil.rmtree(project.path / ".venv")
    project.uv("sync", "--no-cache")
    assert project.installed() == {"tiny-cuda": "1.0", "helper": "1.0"}
    assert "Built" not in project.run("sync", "--no-check").stderr
    assert project.snapshot() == committed


def test_a_recipe_without_requires_takes_those_of_a_dynamic_sdist(project, index):
    index.wheel("helper", "1.0")
    index.sdist("tiny-cuda", "1.0", ["helper"], static=False)
    project.write("gpu-stack-recipes/tiny-cuda.toml", QUICK)
    project.manifest("tiny-cuda")
    project.run("lock")
    assert project.packages()["tiny-cuda"]["source"] == "recipe"
    assert project.versions() == {"tiny-cuda": "1.0", "helper": "1.0"}
    project.assert_settled()


@needs_nvcc
def test_a_build_may_label_its_version(project):
    set_up(project, FROM_FOLDER + ARCHITECTURES + compile_step() + pack_step("1.0+cu130"), lock=False)
    project.run("sync", "--no-check")
    assert project.installed() == {"tiny-cuda": "1.0"}
    assert "nstalled" not in project.uv("sync").stderr
    project.run("check", "--only", "environment")


@needs_nvcc
def test_a_changed_source_is_rebuilt_and_reinstalled(project):
    set_up(project, FROM_FOLDER + STEPS, lock=False)
    project.run("sync", "--no-check")
    project.write("tiny/kernel.cu", TINY["kernel.cu"].replace("value = -1", "value = 42"))
    assert "out of date" in project.run("build", status=1).stderr
    project.run("sync", "--no-check")
    project.execute(".venv/bin/python", "-c", "import tiny_cuda; assert tiny_cuda.answer() == 42")


@needs_nvcc
def test_an_exported_recipe_installs_the_cached_wheel(project):
    set_up(project, FROM_FOLDER + STEPS, lock=False)
    project.run("lock")
    project.run("build")
    for name in ["pylock.toml", "requirements.txt"]:
        assert "run `gpustack build`" in project.run("export", "-o", name).stderr
        project.uv("venv", "--clear", "other")
        project.uv("pip", "sync", "--no-config", "--no-cache", "--python", "other", name)
        project.execute("other/bin/python", "-c", "import tiny_cuda; assert tiny_cuda.answer() in (42, -1)")
    assert project.run("export", "-o", "-").stdout == project.read("pylock.toml")


def test_a_built_in_recipe_that_changed_makes_the_lock_stale(project, index):
    index.sdist("llama-cpp-python", "0.3.38")
    for name in ["nvidia-cuda-runtime", "nvidia-cublas"]:
        index.wheel(name, "13.0.96", tag=ARM)
    project.manifest("llama-cpp-python", hardware="gb10")
    project.run("lock")
    fresh = project.snapshot()
    digest = re.search(r'recipe-digest = "(\w+)"', project.read("gpu-stack.lock"))[1]
    project.write("gpu-stack.lock", project.read("gpu-stack.lock").replace(digest, "0" * len(digest)))

    assert "recipe for llama-cpp-python" in project.run("lock", "--check", status=1).stderr
    assert "recipe for llama-cpp-python" in project.run("sync", "--locked", status=1).stderr
    assert "locking, because" in project.run("sync", "--no-build", status=None).stderr
    assert project.snapshot() == fresh


@needs_nvcc
def test_git_with_a_submodule_stages_and_an_edit_builds_for_gb10(project):
    if float(cuda_here()) < 12.9:
        pytest.skip("needs nvcc 12.9 or later, for sm_121")
    project.write("kernels/kernel.cu", TINY["kernel.cu"])
    project.write("upstream/pack.py", TINY["pack.py"])
    project.write("upstream/flags", "-arch=sm_75\n")
    for folder in ["kernels", "upstream"]:
        git(project, folder, "init", "-q")
        commit_all(project, folder)
    git(project, "upstream", "submodule", "add", "../kernels", "vendor")
    commit = commit_all(project, "upstream")
    git(project, "upstream", "tag", "-am", "release", "v1.0")
    project.write("upstream/pack.py", "raise SystemExit('not the tag')")
    commit_all(project, "upstream")

    source = 'releases = [{ version = "1.0" }]\n[source]\ngit = "upstream"\ntag = "v{version}"\n'
    edit = '[[edits]]\nfile = "flags"\nfind = "-arch=sm_75"\nreplace = "{architectures}"\n'
    steps = compile_step("vendor/kernel.cu", "--options-file=flags") + pack_step()
    set_up(project, source + ARCHITECTURES + edit + steps, capability="12.1")
    result = built(project)
    assert (result["code"], result["commit"], result["origin"]) == ("sm_121", commit, "built")
    assert built(project)["origin"] == "cached"

    set_up(project, f'{source}commit = "{git(project, "upstream", "rev-parse", "HEAD")}"\n{QUICK}')
    assert "no longer stands for" in project.run("build", status=2).stderr


@needs_nvcc
def test_a_killed_build_resumes_and_two_at_once_compile_once(project):
    count, gate = project.home / "count", project.home / "gate"
    once = step("sh", "-c", 'echo compiled >> "$0"', str(count))
    wait = step("sh", "-c", 'touch "$0.reached"; until [ -e "$0" ]; do sleep 0.05; done', str(gate))
    set_up(project, FROM_FOLDER + ARCHITECTURES + once + wait + compile_step() + once + pack_step())
    with project.start([GPUSTACK, "build"]) as first:
        while not gate.with_suffix(".reached").exists():
            assert first.poll() is None, first.stderr.read()
            time.sleep(0.02)
        first.kill()

    both = [project.start([GPUSTACK, "build"]) for _ in range(2)]
    gate.touch()
    errors = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], errors
    assert errors.count("Resuming tiny-cuda 1.0") == 1
    assert count.read_text() == "compiled\n" * 2


@needs_nvcc
def test_a_colleague_takes_the_wheel_instead_of_building(project):
    set_up(project, FROM_FOLDER + STEPS, lock=False)
    project.run("lock")
    wheel = built(project, "--out", project.home / "wheels")["wheel"]
    elsewhere = {"GPU_STACK_CACHE_DIR": str(project.home / "other")}
    take = ["sync", "--no-check", "--no-build", "--find-links", project.home / "wheels"]
    assert "Took tiny-cuda 1.0" in project.run(*take, env=elsewhere).stderr
    assert project.installed() == {"tiny-cuda": "1.0"}

    set_up(project, FROM_FOLDER + STEPS, capability="8.0", lock=False)
    assert 'the lock has gpus = "8.0"' in project.run(*take, env=elsewhere, status=1).stderr
    (project.home / f"{wheel}.toml").unlink()
    assert "has no code for" in project.run(*take, env=elsewhere, status=1).stderr


@needs_nvcc
def test_sync_installs_what_it_built_in_a_relative_cache(project):
    set_up(project, FROM_FOLDER + STEPS, lock=False)
    project.run("sync", "--no-check", env={"GPU_STACK_CACHE_DIR": "../relative"})
    assert project.installed() == {"tiny-cuda": "1.0"}


def test_without_home_the_backend_looks_in_gpustacks_cache(project):
    bare = {"HOME": None, "GPU_STACK_CACHE_DIR": None}
    project.write("backend.py", (ROOT / "recipes/build/backend.py").read_bytes())
    theirs = project.execute(sys.executable, "-c", "import backend; print(backend.cache_folder())", env=bare)
    assert project.run("cache", "dir", env=bare).stdout == theirs.stdout


@needs_nvcc
@pytest.mark.parametrize("switch", ["variable", "setting"])
def test_offline_git_reaches_only_this_machine(project, new_server, switch):
    def from_git(url):
        set_up(project, f'releases = [{{ version = "1.0", git = "{url}", tag = "v1" }}]\n{STEPS}')

    server = new_server()
    from_git(f"{server.url}/tiny.git")
    if switch == "variable":
        project.env["UV_OFFLINE"] = "1"
    else:
        project.write("../home/.config/uv/uv.toml", "offline = true")
    assert "tiny.git: the network is off" in project.run("build", status=2).stderr

    git(project, "tiny", "init", "-q")
    commit = commit_all(project, "tiny")
    git(project, "tiny", "tag", "v1")
    from_git((project.path / "tiny").as_uri())
    assert built(project)["commit"] == commit

    project.write("tiny/.gitmodules", f'[submodule "far"]\npath = far\nurl = {server.url}/far.git\n')
    (project.path / "tiny/far").mkdir()
    git(project, "tiny", "update-index", "--add", "--cacheinfo", f"160000,{commit},far")
    commit_all(project, "tiny")
    git(project, "tiny", "tag", "-f", "v1")
    assert "transport 'http' not allowed" in project.run("build", "--rebuild", status=2).stderr
    assert server.paths() == []


@needs_nvcc
@pytest.mark.parametrize("folder", ["bundle", "a #1"])
def test_a_bundle_builds_with_no_index(project, index, folder):
    index.wheel("build-tool", "1.0")
    # A bundle for CUDA 13 carries the compiler's wheels, in case the other machine has no toolkit.
    index.wheel("cuda-toolkit", f"{cuda_here()}.0", extras=["nvcc", "crt", "nvvm", "cccl", "cudart"])
    index.sdist("tiny-cuda", "1.0", members=TINY)
    set_up(project, f'tools = ["build-tool"]\n{STEPS}', lock=False)
    project.run("lock")
    project.run("bundle", "--out", project.home / folder)
    index.server.stop()
    empty = {"GPU_STACK_CACHE_DIR": str(project.home / "a"), "UV_CACHE_DIR": str(project.home / "b")}
    errors = project.run("sync", "--no-check", "--from", project.home / folder, env=empty).stderr
    assert "Built tiny-cuda 1.0" in errors
    assert project.installed() == {"tiny-cuda": "1.0"}


def library_step(name, *more):
    return step("g++", "-shared", "-xc++", "/dev/null", "-o", name, *more)


@needs_nvcc
@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (library_step("libkernel.so") + pack_step(), "is a CPU build"),
        (library_step("libkernel.so") + pack_step("1.0.dev1"), "calls itself tiny-cuda 1.0.dev1"),
        (compile_step("kernel.cu", "-gencode=arch=compute_80,code=sm_80") + pack_step(), "has no code for"),
        (
            library_step("libcore.so")
            + compile_step("kernel.cu", "{architectures}", "-L.", "-Xlinker=--no-as-needed", "-lcore")
            + pack_step(),
            "lacks libcore.so",
        ),
        (
            compile_step("kernel.cu", "{architectures}", "--cudart=shared") + pack_step(),
            "which the lock does not provide",
        ),
    ],
    ids=["cpu", "version", "gpu", "own library", "cuda library"],
)
def test_a_wrong_wheel_is_rejected_and_not_cached(project, steps, reason):
    set_up(project, FROM_FOLDER + ARCHITECTURES + steps)
    assert reason in project.run("build", status=1).stderr
    assert not list(project.cache.glob("built-1/*/*.whl"))


@needs_nvcc
def test_a_failure_shows_the_lines_that_matter_and_the_cure(project):
    script = "seq 500; echo 'a.cu(3): error: no such thing'; seq 1000 1500; exit 3"
    cure = '[[cures]]\nsign = "no such thing"\nadvice = "make the thing"\n'
    set_up(project, FROM_FOLDER + step("sh", "-c", script, name="compile") + cure)
    errors = project.run("build", status=2).stderr
    assert 'the step "compile" failed with exit status 3' in errors
    assert "a.cu(3): error: no such thing" in errors
    assert "hint: make the thing" in errors
    assert len(errors.splitlines()) < 20
    assert "\n1234\n" in next(project.cache.glob("work-1/*/build.log")).read_text()


@needs_nvcc
def test_nothing_starts_until_all_is_in_place(project):
    needs = (
        'prerequisites = [{ program = "no-such-tool", apt = "tool", dnf = "tool" },'
        ' { header = "no/such.h", apt = "such-dev", dnf = "such-dev" }, { header = "stdio.h" }]\n'
    )
    set_up(project, FROM_FOLDER + needs + QUICK)
    errors = project.run("build", status=2, env={"SLURM_MEM_PER_NODE": "10"}).stderr
    assert re.search(r"without:\n  no-such-tool\n  no/such.h\n  .* of memory", errors)
    assert re.search(r"sudo (apt|dnf) install such-dev tool\n", errors)

    set_up(project, f"{FROM_FOLDER}minutes = 40\n{QUICK}")
    assert "pass --yes" in project.run("build", status=1).stderr
    assert not list(project.cache.glob("work-1/*/source"))
    assert "left 0 wheels" in project.run("build", "--yes", status=2).stderr


@needs_nvcc
def test_a_stale_edit_and_a_wrong_hash_are_errors(project):
    edit = '[[edits]]\nfile = "kernel.cu"\nfind = "gone"\nreplace = ""\n'
    set_up(project, FROM_FOLDER + edit + QUICK)
    assert 'no longer applies: kernel.cu has no "gone"' in project.run("build", status=2).stderr

    project.write("tiny.tar.gz", tarball_of(TINY))
    set_up(
        project,
        f'releases = [{{ version = "1.0", archive = "tiny.tar.gz", sha256 = "{"0" * 64}" }}]\n{QUICK}',
    )
    assert "the SHA-256 of" in project.run("build", status=2).stderr


def test_uv_locks_the_cuda_libraries_of_a_recipe_on_any_machine(project, index):
    index.wheel("nvidia-cuda-runtime", "13.0.96", tag=ARM)
    source = 'releases = [{ version = "1.0", git = "https://git.example/tiny.git", tag = "v1" }]'
    project.write("gpu-stack-recipes/tiny-cuda.toml", f'{source}\nlibraries = ["cudart"]')
    project.manifest("tiny-cuda", hardware="gb10")
    project.run("lock")
    locked = {package["name"]: package for package in project.toml("uv.lock")["package"]}
    assert [entry["name"] for entry in locked["tiny-cuda"]["dependencies"]] == ["nvidia-cuda-runtime"]


def test_an_extension_is_built_against_the_locked_torch(project, index):
    index.sdist("tiny-cuda", "1.0", ["torch"])
    project.write("gpu-stack-recipes/tiny-cuda.toml", "links-torch = true")
    keys = set()
    for version in ["2.11.0", "2.12.0"]:
        torch = index.wheel("torch", version, ["helper"], tag=ARM)
        index.wheel("helper", version)
        project.manifest("tiny-cuda", f"torch=={version}", assume_fit=["torch"])
        project.run("lock", "--no-uv")
        plan = built(project, "--dry-run")
        lines = [line for step in plan["steps"] for line in step["lines"]]
        assert f"torch=={version} --hash=sha256:{torch.sha256}" in lines
        assert any(line.startswith("helper==2.11.0 ") for line in lines)
        keys.add(plan["key"])
    assert len(keys) == 2


def test_a_build_for_an_old_driver_does_without_zstandard(project, index):
    index.sdist("llama-cpp-python", "0.3.38")
    for name in ["nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12"]:
        index.wheel(name, "12.8.1")
    for driver in ("535", "570"):
        project.manifest("llama-cpp", hardware="gh200", cuda="12.8", driver=driver)
        project.run("lock", "--no-uv")
        plan = project.run("build", "--dry-run", "--target", "gh200").stdout
        assert ("--compress-mode=speed" in plan) == (driver == "535")


def test_a_dry_run_plans_for_any_target_and_touches_nothing(project, index):
    for name in ["flatbuffers", "numpy", "packaging", "protobuf", "sympy"]:
        index.wheel(name, "99.0")
    recipe = (ROOT / "recipes/builtin/onnxruntime-gpu.toml").read_text()
    # The same recipe, less the libraries that this index would have to carry.
    without_libraries = re.sub(r"libraries = .*", "", recipe).replace("{cudnn_home}", "/usr")
    project.write("gpu-stack-recipes/onnxruntime-gpu.toml", without_libraries.encode())
    project.manifest("onnxruntime==1.24.4", hardware="gb10")
    project.run("lock", "--no-uv")
    before = project.snapshot()

    text = project.run("build", "--dry-run").stdout
    assert "+refs/tags/v1.24.4:refs/tags/v1.24.4" in text
    assert "CMAKE_CUDA_ARCHITECTURES=121 " in text
    plan = built(project, "--dry-run", "--jobs", "7")
    arguments = plan["steps"][-1]["arguments"]
    assert arguments[arguments.index("--parallel") + 1] == "7"
    assert (plan["sass"], plan["evidence"]) == (["121"], "planned")
    assert project.snapshot() == before
    assert not (project.cache / "work-1").exists()

    project.manifest("onnxruntime==1.24.4", hardware=FOREIGN.hopper)
    project.run("lock", "--no-uv")
    assert built(project, "--dry-run")["sass"] == ["90"]
    assert f"an {FOREIGN.name} machine" in project.run("build", "--yes", status=2).stderr


@pytest.mark.network
def test_nvidias_wheels_are_a_whole_toolkit(real_project):
    write_tree(real_project, "tiny", TINY)
    steps = compile_step("kernel.cu", "{architectures}", "--cudart=shared") + pack_step()
    recipe = f'{FROM_FOLDER}libraries = ["cudart"]\n{ARCHITECTURES}{steps}'
    real_project.write("gpu-stack-recipes/tiny-cuda.toml", recipe.encode())
    real_project.manifest("tiny-cuda", hardware=None, cpu=HOST.name, compute_capability="12.1")
    real_project.run("sync", "--no-check", env={"GPU_STACK_TOOLKIT": "wheels", "LIBRARY_PATH": None})
    record = next(real_project.cache.glob("built-1/*/*.toml")).read_text()
    assert 'toolkit = "CUDA 13.0 (wheels)"\n' in record
    assert 'code = "sm_121"\n' in record
    assert "nvidia-cuda-runtime" in real_project.installed()
    real_project.execute(".venv/bin/python", "-c", "import tiny_cuda; assert tiny_cuda.answer() in (42, -1)")
