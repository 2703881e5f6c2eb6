"""Which sources get the general recipe, and how their requirements are found without a traceback."""

import pytest

from support.installs import LINUX, assert_unchanged, selections, survey
from support.packages import ARM
from support.sources import KERNEL, commit_all, git, publish_torch, publish_tree, script_tree, write_tree

CUDA = {"kernel.cu": KERNEL}
BY_TORCH = """
    import torch
    from torch.utils.cpp_extension import CUDA_HOME
    import subprocess
    nvcc = subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"], text=True)
    assert f"release {torch.version.cuda}," in nvcc
    requires = [f"helper=={torch.__version__}"]
    """
REFUSES = "import torch\nraise RuntimeError('this needs a GPU')"


@pytest.fixture(autouse=True)
def stack(index):
    publish_torch(index)
    for version in ["2.11.0", "2.12.0"]:
        index.wheel("helper", version)
    index.wheel("ninja", "1.0")
    index.wheel("nvidia-cuda-runtime", "13.0.96", tag=ARM)


def locked(project, name):
    return next(
        entry for entry in project.toml("gpu-stack.lock")["target"][0]["package"] if entry["name"] == name
    )


@pytest.mark.parametrize(
    ("setup", "files", "source"),
    [
        ("", CUDA, "recipe"),
        ("import torch", {"op.cpp": ""}, "recipe"),
        ("compiler = 'nvcc'", {"wrap.cpp": "#include <cuda.h>"}, "recipe"),
        ("", {"vendored.h": "#include <cuda.h>"}, "sdist"),
        ("", {"tests/kernel.cu": KERNEL}, "sdist"),
        ("", {"vendored-meson/meson/test cases/cuda/prog.cu": KERNEL}, "sdist"),
        ("try:\n    import torch\nexcept ImportError:\n    pass", {}, "sdist"),
    ],
    ids=[
        "kernels",
        "torch",
        "driver api",
        "unused header",
        "kernel of a test",
        "test case of a tool",
        "optional torch",
    ],
)
def test_a_sources_own_files_decide(project, index, setup, files, source):
    publish_tree(index, "ops", script_tree("ops", setup, files))
    project.manifest()
    project.pyproject("ops")
    project.run("lock")
    assert project.packages()["ops"]["source"] == source
    project.assert_settled()


def test_the_survey_finds_libraries_tools_and_switches(project, index):
    setup = """
        import os
        if False:
            import numpy, pkg_resources
        build_it = os.getenv("OPS_FORCE_BUILD", "FALSE") == "TRUE" or os.environ.get("OPS_WITH_CUDA")
        skip_it = os.getenv("OPS_SKIP_CUDA_BUILD")
        """
    files = {
        "kernel.cu": "#include <cublasLt.h>\n",
        "CMakeLists.txt": 'option(OPS_USE_CUDA "" OFF)\r\noption(OPS_TESTS "" OFF)\r\n',
        "ops.egg-info/PKG-INFO": "",
    }
    publish_tree(index, "ops", script_tree("ops", setup, files))
    index.wheel("nvidia-cublas", "13.0.2", tag=ARM)
    project.manifest("ops")
    project.run("lock")
    found = locked(project, "ops")["survey"]
    assert found["libraries"] == ["cublas", "cudart"]
    assert found["tools"] == ["numpy", "setuptools<81"]
    assert found["variables"] == ["OPS_FORCE_BUILD=TRUE", "OPS_WITH_CUDA=1"]
    assert found["cmake"] == ["OPS_USE_CUDA=ON"]
    assert "nvidia-cublas" in project.versions()


@pytest.mark.parametrize("torch", ["2.11.0", "2.12.0"])
def test_setup_py_finds_the_locked_torch_and_fetches_none(project, index, torch):
    publish_tree(index, "ops", script_tree("ops", BY_TORCH, CUDA))
    # Another package decides which torch that is.
    index.wheel("model", "1.0", [f"torch<={torch}"])
    project.manifest()
    project.pyproject("ops", "model")
    project.run("lock")
    assert (project.versions()["torch"], project.versions()["helper"]) == (torch, torch)
    assert not list(project.path.parent.glob("**/torch/__init__.py"))
    project.assert_settled()
    assert "ops -> helper" in project.run("why", "helper").stdout


def test_the_sdists_egg_info_spares_its_backend(project, index):
    listed = 'helper<2.12\n\n[:sys_platform == "win32"]\nabsent\n\n[all]\nninja\n'
    publish_tree(index, "ops", script_tree("ops", REFUSES, CUDA | {"ops.egg-info/requires.txt": listed}))
    index.wheel("absent", "1.0")
    project.manifest("ops[all]")
    project.run("lock")
    assert project.versions() == {"ops": "1.0", "helper": "2.11.0", "ninja": "1.0", "torch": "2.12.0"}


def test_a_pin_on_the_makers_torch_is_not_believed(project, index):
    setup = "import torch\nrequires = ['torch==' + torch.__version__]"
    publish_tree(index, "ops", script_tree("ops", setup, {"ops.egg-info/requires.txt": "torch==2.1.0\n"}))
    project.manifest("ops", "torch==2.11.0")
    project.run("lock")
    assert project.versions() == {"ops": "1.0", "torch": "2.11.0"}


def test_the_real_torch_is_fetched_only_with_a_word(project, index):
    setup = "import torch\nassert torch.nn == 'real'\nrequires = ['helper==' + torch.__version__]"
    publish_tree(index, "ops", script_tree("ops", setup, CUDA))
    project.manifest("ops", "torch==2.11.0")
    assert "Fetching torch 2.11.0, which may take gigabytes" in project.run("lock").stderr
    assert project.versions()["helper"] == "2.11.0"
    assert "Fetching" not in project.run("lock", "--upgrade").stderr


def test_a_failure_gives_its_line_and_a_cure_that_works(project, index):
    publish_tree(index, "ops", script_tree("ops", "import torch\nimport helper", CUDA))
    project.manifest("ops")
    errors = project.run("lock", status=2).stderr
    assert "setup.py, line 3: ModuleNotFoundError: No module named 'helper'" in errors
    assert "Traceback" not in errors
    assert '[tool.uv.extra-build-dependencies]: ops = ["helper"]' in errors
    project.pyproject(more='[tool.uv.extra-build-dependencies]\nops = ["helper"]\n')
    project.run("lock")


def test_walking_back_through_backends_is_said(project, index):
    for version, needed in [("2.0", "helper>9"), ("1.0", "helper")]:
        tree = script_tree("ops", f"version = {version!r}\nrequires = [{needed!r}]", CUDA)
        publish_tree(index, "ops", tree, version)
    project.manifest("ops")
    assert "build backend of ops-1.0.tar.gz, as ops-2.0.tar.gz does not fit" in project.run("lock").stderr


def test_uv_lock_answers_for_a_backend_that_cannot_run_here(project, index):
    setup = "import os\nassert os.environ.get('HAS_GPU')\nrequires = ['helper']"
    publish_tree(index, "ops", script_tree("ops", setup, CUDA))
    project.pyproject("ops")
    project.uv("lock", env={"HAS_GPU": "1"})
    project.manifest()
    project.run("lock")
    assert "helper" in project.versions()


def give_source(project, kind, tree):
    """Makes `ops` a dependency from such a source, and returns the folder of its files."""
    write_tree(project, "../ops/python" if kind.startswith("git") else "ops", tree)
    if kind.startswith("git"):
        git(project, "../ops", "init", "-q")
        commit_all(project, "../ops")
    url = (project.path.parent / "ops").as_uri()
    sources = {
        "path": '{ path = "ops" }',
        "editable": '{ path = "ops", editable = true }',
        "git": f'{{ git = "{url}", subdirectory = "python" }}',
    }
    if kind == "git requirement":
        project.pyproject(f"ops @ git+{url}#subdirectory=python", "torch==2.11.0")
    else:
        project.pyproject("ops", "torch==2.11.0", more=f"[tool.uv.sources]\nops = {sources[kind]}\n")


@pytest.mark.parametrize("kind", ["path", "git", "git requirement"])
def test_the_users_source_is_built_on_the_target_alone(project, kind):
    give_source(project, kind, script_tree("ops", BY_TORCH, CUDA))
    project.manifest()
    project.run("lock")
    assert project.packages()["ops"]["source"] == "recipe"
    assert project.versions()["helper"] == "2.11.0"
    sources = [entry["source"] for entry in project.toml("uv.lock")["package"] if entry["name"] == "ops"]
    assert {"directory": ".gpu-stack/gb10/ops"} in sources
    assert len(sources) == 2
    project.assert_settled()


def test_a_switch_is_taken_from_the_readme_where_the_scripts_have_none(project, index):
    readme = 'CMAKE_ARGS="-DOPS_METAL=ON"\nCMAKE_ARGS="-DOPS_CUDA=on" pip install ops\n-DOTHER_CUDA=ON'
    publish_tree(index, "ops", script_tree("ops", "", {**CUDA, "README.md": readme}))
    project.manifest("ops")
    project.run("lock")
    assert locked(project, "ops")["survey"]["cmake"] == ["OPS_CUDA=ON"]


@pytest.mark.parametrize(
    ("setup", "is_said"), [("import torch", True), ("import torch\n# CUDAExtension(", False)]
)
def test_compiling_at_first_use_is_named_unless_the_script_builds_the_kernels(project, index, setup, is_said):
    files = {**CUDA, "ops/jit.py": "from torch.utils import cpp_extension"}
    publish_tree(index, "ops", script_tree("ops", setup, files))
    project.pyproject("ops")
    project.manifest()
    assert ("at first use" in project.run("lock").stderr) == is_said


def test_a_script_that_asks_for_the_capability_gets_the_targets(project, index):
    setup = "import torch\nassert torch.cuda.get_device_capability() == (12, 1)\nrequires = ['helper']"
    publish_tree(index, "ops", script_tree("ops", setup, CUDA))
    project.manifest("ops")
    assert "Fetching torch" not in project.run("lock").stderr
    assert "helper" in project.versions()


def test_a_git_source_stays_at_its_commit_until_it_is_upgraded(project):
    give_source(project, "git", script_tree("ops", BY_TORCH, CUDA))
    project.manifest()
    project.run("lock")
    first = locked(project, "ops")["recipe-pin"]
    project.write("../ops/python/kernel.cu", "// changed")
    second = commit_all(project, "../ops")
    project.run("lock")
    assert locked(project, "ops")["recipe-pin"] == first
    changes = project.run("lock", "--upgrade-package", "ops").stdout
    assert locked(project, "ops")["recipe-pin"] == second
    assert f"at {first[:7]} -> " in changes and f"at {second[:7]}" in changes


def test_a_project_that_builds_it_its_own_way_keeps_that_elsewhere(project, index):
    publish_tree(index, "ops", script_tree("ops", "import torch\nrequires = ['helper']", CUDA))
    project.pyproject("ops", more='[tool.uv.extra-build-dependencies]\nops = ["torch"]\n')
    project.uv("lock")
    before = survey(project, selections(project))
    project.manifest()
    project.run("lock")
    assert project.packages()["ops"]["source"] == "recipe"
    assert "ops" in before[""].working_on(LINUX)
    assert_unchanged(project, before, [LINUX])


def test_an_editable_source_is_left_to_uv_with_a_word(project):
    give_source(project, "editable", script_tree("ops", "", CUDA))
    project.manifest()
    assert "ops 1.0 is built by uv" in project.run("lock").stderr
    assert project.packages()["ops"]["source"] == "direct"


def test_allow_cpu_leaves_it_to_uv(project, index):
    publish_tree(index, "ops", script_tree("ops", "", CUDA))
    project.manifest("ops", allow_cpu=["ops"])
    project.run("lock")
    assert project.packages()["ops"]["source"] == "sdist"


def test_an_optional_recipe_is_for_those_who_list_the_package(project, index):
    publish_tree(index, "ops", script_tree("ops", "", CUDA))
    index.wheel("ops", "1.0")
    project.write("gpu-stack-recipes/ops.toml", 'extends = "general"\noptional = true')
    project.manifest()
    project.pyproject("ops")
    assert "to have it built for the GPU, list ops" in project.run("lock").stderr
    assert project.packages()["ops"]["source"] == "wheel"


def test_a_dependency_with_wheels_only_for_old_pythons_takes_its_recipe(project, index):
    index.wheel("ops", "0.5", tag="cp38-cp38-macosx_10_9_x86_64")
    write_tree(project, "ops", script_tree("ops", "", CUDA))
    project.write("gpu-stack-recipes/ops.toml", 'releases = [{ version = "1.0", path = "ops" }]')
    project.manifest()
    project.pyproject("ops")
    project.run("lock")
    assert project.versions() == {"ops": "1.0"}
    project.assert_settled()
