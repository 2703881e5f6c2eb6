"""An environment on top of a base: `sync`, plain uv afterwards, `check`, builds and bundles."""

import json
import os
import re
import shutil

import pytest

from support.bases import Base, gpu_members
from support.host import HOST
from support.installed import rows, shared_library
from support.paths import PYTHON_VERSION
from support.releases import publish
from support.sources import KERNEL, needs_nvcc, publish_tree, script_tree

WHICH = ["python", "-B", "-c", "import sympy, torch; print(torch.build, sympy.__version__)"]


@pytest.fixture
def base(tmp_path, index, project):
    files = {"torch/__init__.py": "build = 'published'"}
    publish(index, {"torch 2.9.1 2.12.0": {"gpu": "90", "files": files, "tags": "arm x86 mac"}})
    publish(index, {"app 2": ["torch>=2.12"], "app 1": ["torch>=2.0"], "sympy 1.13 1.14": {}})
    project.pyproject("app")
    return Base(tmp_path / "im age", torch="2.9.1")


def on_path(project, python):
    project.env["PATH"] = os.pathsep.join([str(python.parent), project.env["PATH"]])


def adopt(project, python):
    on_path(project, python)
    project.run("init", "--base", python, "--hardware", HOST.hopper)


def sync(project, *flags, **options):
    return project.run("sync", "--no-check", *flags, **options)


@pytest.mark.parametrize("kind", ["venv", "user site", "PYTHONPATH"])
def test_the_environment_sees_the_base_and_plain_uv_leaves_it_so(project, base, kind):
    python, variables = (base.python, {}) if kind == "venv" else base.as_user_site()
    project.env |= {"PYTHONPATH": str(base.site)} if kind == "PYTHONPATH" else variables
    project.pyproject("app", "sympy>=1.14")
    before = base.snapshot()
    adopt(project, python)
    sync(project)
    assert project.installed() == {"app": "1", "sympy": "1.14"}
    files = project.snapshot()
    for hidden in {}, {"PYTHONPATH": None, "PYTHONUSERBASE": None}:
        result = project.uv("run", *WHICH, env=hidden)
        assert (result.stdout, result.stderr) == ("tuned 1.14\n", "")
        assert "already has" in sync(project, "--locked", env=hidden).stderr
    assert project.uv("run", "torchrun", "a b").stdout == f"{project.path / '.venv'} a b\n"
    assert "torch>=2.12" in project.uv("add", "app==2", status=1).stderr
    assert project.snapshot() == files
    assert base.snapshot() == before


def test_an_environment_of_an_older_python_at_the_same_path_is_made_anew(project, base):
    adopt(project, base.python)
    sync(project)
    venv = project.path / ".venv"
    (venv / f"lib/python{PYTHON_VERSION}").rename(venv / "lib/python3.8")
    (venv / "pyvenv.cfg").write_text(
        (venv / "pyvenv.cfg").read_text().replace(f"= {PYTHON_VERSION}", "= 3.8")
    )
    sync(project)
    assert not (venv / "lib/python3.8").exists()
    assert project.uv("run", *WHICH).stdout == "tuned 1.13\n"


def edit_lock(project, pattern, text):
    lock = project.path / "gpu-stack.lock"
    edited, count = re.subn(pattern, text, lock.read_text(), count=1)
    assert count == 1
    lock.write_text(edited)


RENAMED = (r'(?m)^(\[\[target\]\]\nname = ").*', r'\1renamed"')


@pytest.mark.parametrize("edit", [RENAMED, (r"(?m)^base = .*\n", "")], ids=["renamed", "no base"])
def test_a_lock_that_was_edited_away_from_its_base_is_stale(project, base, edit):
    adopt(project, base.python)
    project.run("lock")
    edit_lock(project, *edit)
    assert "another base" in sync(project, "--locked", status=1).stderr
    assert "another base" in project.run("build", status=1).stderr
    sync(project)
    assert project.uv("run", *WHICH).stdout == "tuned 1.13\n"


def test_without_a_base_a_target_that_was_renamed_in_the_lock_still_syncs(project, base):
    project.run("init", "--hardware", HOST.hopper, "torch")
    project.run("lock")
    edit_lock(project, *RENAMED)
    assert "stack for renamed" in sync(project, "--locked").stderr


def test_a_lost_launcher_comes_back(project, base):
    adopt(project, base.python)
    sync(project)
    (project.path / ".venv/bin/torchrun").unlink()
    sync(project)
    assert project.uv("run", "torchrun").stdout == f"{project.path / '.venv'}\n"


def test_what_would_make_plain_uv_fetch_a_torch_is_warned_of(project, base):
    adopt(project, base.python)
    project.run("lock")
    project.write(".python-version", "3.9\n")
    assert "would replace the environment" in sync(project, "--python", base.python).stderr
    project.pyproject(more='[build-system]\nrequires = ["torch"]\n')
    warnings = project.run("lock", "--no-uv").stderr
    assert "would replace the environment" in warnings
    assert 'no-build-isolation-package = ["demo"]' in warnings


def test_a_module_that_is_not_loaded_is_named(project, base, tmp_path):
    base.install("ops", "1+site", gpu_members("ops", gpu="90", needs=["libcudss.so.0"]))
    shared_library(tmp_path, "libcudss.so.0.7.1")
    (tmp_path / "libcudss.so.0").symlink_to("libcudss.so.0.7.1")
    project.pyproject("ops")
    project.env["LD_LIBRARY_PATH"] = str(tmp_path)
    adopt(project, base.python)
    sync(project)
    unloaded = {"LD_LIBRARY_PATH": None}
    assert (
        "nvidia-cudss-cu13 is missing\nhint: load the module" in sync(project, env=unloaded, status=1).stderr
    )
    found = rows(project.run("check", "--only", "environment", "--json", env=unloaded, status=1))
    assert found["environment", "ops"]["cures"][0].startswith("load the module")
    shutil.rmtree(base.site)
    assert "are not here" in project.run("run", *WHICH, status=1).stderr


def test_the_bases_own_pth_files_count(project, base, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/linked.py").write_text("")
    (base.site / "linked.pth").write_text(f"import sys; sys.path.append({str(tmp_path / 'source')!r})\n")
    adopt(project, base.python)
    sync(project)
    project.uv("run", "python", "-c", "import linked")


def test_uv_add_brings_no_extension_over_the_bases(project, base, index):
    base.install("vision", "0.1+abc", gpu_members("vision", gpu="90", needs=["libc10.so"]), ["torch", "jit"])
    base.install("jit", "3+abc")
    publish(index, {"vision 0.2": ["torch"], "models 1": ["vision"]})
    adopt(project, base.python)
    sync(project)
    project.uv("add", "models")
    assert set(project.installed()) == {"app", "models", "sympy"}
    sync(project)
    assert project.packages()["vision"]["source"] == "base"


def test_a_laptop_still_gets_ordinary_torch(project, base):
    adopt(project, base.python)
    project.run("lock")
    plan = project.uv("sync", "--dry-run", "--python-platform=aarch64-apple-darwin").stderr
    assert "+ torch==2.12.0" in plan
    assert "+ app==2" in plan


def test_a_marker_gives_the_containers_own_platform_ordinary_torch(project, base):
    project.pyproject()
    adopt(project, base.python)
    project.write(
        "gpu-stack.toml", project.read("gpu-stack.toml") + "marker = \"'cray' in platform_release\"\n"
    )
    project.run("lock")
    assert project.uv("run", "python", "-c", "import torch; print(torch.build)").stdout == "published\n"
    # A login node has another kernel too.
    assert "would install over the base" in sync(project, "--target", HOST.hopper).stderr
    assert project.run("run", *WHICH).stdout == "tuned 1.13\n"


def test_an_environment_that_uv_made_anew_is_noticed_and_mended(project, base):
    adopt(project, base.python)
    sync(project)
    shutil.rmtree(project.path / ".venv")
    project.uv("sync")
    for command in ["run"], ["check", "--"]:
        assert "does not see its base" in project.run(*command, *WHICH, status=1).stderr
    row = rows(project.run("check", "--only", "environment", "--json", status=1))["environment", "base"]
    assert (row["result"], row["cures"]) == ("failed", ["run `gpustack sync`"])
    assert "did not see its base" in sync(project).stderr
    assert project.uv("run", *WHICH).stdout == "tuned 1.13\n"


def test_another_image_is_refused_though_its_version_is_the_same(project, base, tmp_path):
    project.run("init", "--base", base.python, "--hardware", HOST.hopper)
    assert "torch is missing" in sync(project, status=1).stderr
    other = Base(tmp_path / "other", torch="2.9.1", build="stock")
    on_path(project, other.python)
    assert "torch 2.9.1 is another build" in sync(project, status=1).stderr
    assert not (project.path / ".venv").exists()
    # It is remembered once named.
    sync(project, "--python", base.folder)
    base.install("extra", "1")
    assert "extra 1 is new" in sync(project).stderr

    with (base.site / "torch/lib/libtorch_cuda.so").open("ab") as library:
        library.write(b"patched")
    row = rows(project.run("check", "--only", "environment", "--json", status=1))["environment", "base"]
    assert "another build" in row["detail"]
    project.run("init", "--base", other.python, "--target", HOST.hopper)
    sync(project)
    assert project.uv("run", *WHICH).stdout == "stock 1.13\n"


@pytest.mark.parametrize("is_named", [False, True])
def test_a_base_is_never_taken_for_the_environment(project, base, is_named):
    adopt(project, base.python)
    project.run("lock")
    before = base.snapshot()
    flags = ["--python", base.python] if is_named else []
    result = sync(project, *flags, env={"UV_PROJECT_ENVIRONMENT": str(base.folder)}, status=2)
    assert "unset UV_PROJECT_ENVIRONMENT" in result.stderr
    assert base.snapshot() == before


def test_a_project_takes_a_base_and_gives_it_up(project, base):
    project.manifest("torch", hardware=HOST.hopper)
    project.pyproject("sympy")
    sync(project)
    assert project.uv("run", *WHICH).stdout == "published 1.14\n"
    on_path(project, base.python)
    project.run("init", "--base", base.python)
    sync(project, "--inexact")
    assert project.uv("run", *WHICH).stdout == "tuned 1.13\n"
    project.manifest("torch", hardware=HOST.hopper)
    sync(project)
    assert project.uv("run", *WHICH).stdout == "published 1.13\n"
    assert not list(project.path.glob(".venv/bin/torchrun")) + list(project.path.glob(".gpu-stack"))
    assert not list(project.path.glob(".venv/lib/*/site-packages/*base.pth"))


def test_check_judges_what_the_project_uses_and_says_where_it_is(project, base, index, fake_driver):
    base.install("onnxruntime", "9", gpu_members("onnxruntime", gpu=""))
    base.install("stray", "1", gpu_members("stray", gpu="70"))
    publish(index, {"onnxruntime-gpu 9": {"gpu": "90"}, "onnxruntime 9": {}})
    project.pyproject("onnxruntime")
    adopt(project, base.python)
    sync(project)
    assert (base.site / "onnxruntime/__init__.py").exists()

    def check(*flags, machine="h100", status=0):
        found = rows(
            project.run("check", "--quick", "--json", *flags, env=fake_driver(machine), status=status)
        )
        return {name: row for (_, name), row in found.items()}

    found = check()
    own = next(project.path.glob(".venv/lib/*/site-packages"))
    assert {name: row["folder"] for name, row in found.items() if row["folder"]} == {
        "torch": str(base.site),
        "onnxruntime-gpu": str(own),
    }
    assert "does not require its stray," in found["base"]["notes"][0]
    assert 'base-replace = ["stray"]' in check("--only", "stray", status=1)["stray"]["cures"][0]

    old = check(machine="cuda-12")
    assert (old["driver"]["result"], old["torch"]["result"]) == ("passed", "passed")
    assert "only running it tells" in old["torch"]["warnings"][0]
    # It is no torch, so running it fails.
    ran = rows(project.run("check", "--json", "--only", "torch", env=fake_driver("cuda-12"), status=1))
    assert ran["frameworks", "torch"]["result"] == "failed"
    assert not list(base.folder.rglob("__pycache__"))

    (own / "torch.py").write_text("")
    assert f"Python imports torch from {own}" in check(status=1)["torch"]["detail"]


def test_an_export_leaves_the_bases_packages_out(project, base):
    adopt(project, base.python)
    project.run("lock")
    result = project.run("export", "--format", "requirements.txt")
    assert [line for line in result.stdout.splitlines() if "==" in line] == ["# app==1", "# sympy==1.13"]
    assert "torch is left to the base" in result.stderr


def test_a_build_cannot_be_matched_to_the_bases_torch(project, base):
    setting = 'extra-build-dependencies.app = [{ requirement = "torch", match-runtime = true }]'
    project.pyproject("app", more=f"[tool.uv]\n{setting}\n")
    adopt(project, base.python)
    before = project.snapshot()
    assert "pyproject.toml:7: uv cannot `match-runtime` torch for app" in project.run("lock", status=2).stderr
    assert project.snapshot() == before


BUILD = """
import json, subprocess, sys, torch
requires = ["torch"]

def build(settings):
    subprocess.check_call(["nvcc", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", "kernel.cu", "-o", "kernel.so"])
    json.dump([torch.build, torch.__file__], open("saw", "w"))
    return ["kernel.so", "saw"]
"""


@needs_nvcc
@pytest.mark.parametrize("is_bundled", [False, True])
def test_an_extension_is_built_against_the_base(project, base, index, tmp_path, is_bundled):
    publish_tree(index, "ops", script_tree("ops", BUILD, {"kernel.cu": KERNEL}))
    index.wheel("tool", "1", ["torch"])
    project.pyproject("ops", more='[tool.uv]\nextra-build-dependencies.ops = ["torch", "tool"]\n')
    project.run("init", "--base", base.python, "--hardware", HOST.hopper)
    project.run("lock")
    assert "missing    the base" in project.run("build", "--dry-run").stdout
    assert "is not the base" in project.run("build", status=1).stderr
    flags = []
    if is_bundled:
        project.run("bundle", tmp_path / "stack")
        bundled = {path.name.split("-")[0] for path in (tmp_path / "stack").rglob("*.whl")}
        assert bundled == {"sympy", "tool"}
        index.server.fail(".", 500)
        flags = ["--from", tmp_path / "stack"]
    on_path(project, base.python)
    before = base.snapshot()
    sync(project, *flags)
    saw = next(project.path.glob(".venv/lib/*/site-packages/ops/saw"))
    assert json.loads(saw.read_text()) == ["tuned", str(base.site / "torch/__init__.py")]
    assert project.uv("run", "--offline", *WHICH).stderr == ""
    assert base.snapshot() == before
    if is_bundled:
        return
    other = Base(tmp_path / "other", torch="2.9.1", build="stock")
    project.run("init", "--base", other.python)
    sync(project, "--python", other.python)
    assert json.loads(saw.read_text())[0] == "stock"
