"""`init --base`: what is recorded, and where the manifest learns of it."""

import shutil

import pytest

from support.bases import NGC_TORCH, Base, gpu_members
from support.host import FOREIGN, HOST
from support.installed import Venv, shared_library

FILE = "gpu-stack.base.toml"


@pytest.fixture
def base(tmp_path):
    return Base(tmp_path / "image")


def record(project, base, **options):
    project.run("init", "--force", "--base", base.python, "--hardware", HOST.hopper, **options)
    return {package["name"]: package for package in project.toml(FILE)["package"]}


def test_what_no_index_has_the_like_of_is_kept(project, base, tmp_path):
    base.install("ops", "1", gpu_members("ops", gpu="90"))
    base.install("cpu-plugin", "1", gpu_members("cpu-plugin", gpu="", needs=["libc10.so"]))
    base.install("mpi4py", "4", gpu_members("mpi4py", gpu="", needs=["libmpi_gnu.so.12"]))
    base.install("torchao", "0.14.0+git", requires=[f"helper @ file://{tmp_path}/helper.whl"])
    base.install("triton", "3.7.0", {**gpu_members("triton", gpu=""), "triton/backends/nvidia/driver.py": ""})
    base.install("numpy", "2.1.0", gpu_members("numpy", gpu=""))
    base.install("onnxruntime", "1.30", gpu_members("onnxruntime", gpu=""))
    base.install("timm", "1", requires=["torch"])
    before = base.snapshot()
    packages = record(project, base)
    kept = {name for name, package in packages.items() if package.get("role") == "kept"}
    assert kept == {"torch", "ops", "cpu-plugin", "mpi4py", "torchao", "triton"}
    assert {"numpy", "onnxruntime", "timm"} < set(packages)
    assert (packages["torch"]["version"], packages["torchao"]["requires"]) == (NGC_TORCH, ["helper"])
    assert "facts" not in packages["triton"]
    assert project.toml("gpu-stack.toml") == {"hardware": HOST.hopper, "frameworks": ["torch"], "base": FILE}
    assert str(tmp_path) not in project.read(FILE)
    assert base.snapshot() == before


def test_the_same_base_at_another_path_gives_the_same_file(project, base, tmp_path):
    record(project, base)
    first = project.read(FILE)
    record(project, Base(tmp_path / "elsewhere"))
    assert project.read(FILE) == first


def test_the_systems_libraries_stand_for_their_wheels(project, base, tmp_path):
    folder = tmp_path / "lib"
    folder.mkdir()
    for name, version in {"cudnn": "9.20.0", "cublas": "13.3.0.5", "cufft": "11.4.1"}.items():
        shared_library(folder, f"lib{name}.so.{version}")
        (folder / f"lib{name}.so.{version.split('.')[0]}").symlink_to(f"lib{name}.so.{version}")
    base.install("nvidia-cublas", "13.1.0.3")
    packages = record(project, base, env={"LD_LIBRARY_PATH": str(folder)})
    assert packages["nvidia-cudnn-cu13"] == {
        "name": "nvidia-cudnn-cu13",
        "version": "9.20.0",
        "role": "system",
    }
    assert (packages["nvidia-cublas"]["version"], packages["nvidia-cublas"]["role"]) == ("13.1.0.3", "kept")
    assert "nvidia-cufft-cu12" not in packages


@pytest.mark.parametrize("layout", ["conda", "egg"])
def test_libraries_that_no_record_lists_are_read(project, base, layout):
    whole = record(project, base)["torch"]["facts"], project.toml(FILE)["symbols"]
    info = next(base.site.glob("torch-*.dist-info"))
    if layout == "conda":
        library = base.site / "torch/lib/libtorch_cuda.so"
        library.symlink_to(shutil.move(library, base.folder / "lib"))
        (info / "RECORD").write_text("torch/__init__.py,,\n")
    else:
        (info / "RECORD").unlink()
        (info / "METADATA").rename(info / "PKG-INFO")
        info.rename(info.with_suffix(".egg-info"))
    torch = record(project, base)["torch"]
    assert (torch["facts"], project.toml(FILE)["symbols"]) == whole
    assert torch["requires"] == ["sympy>=1.13"]


def test_a_manifest_that_is_there_only_gains_the_key(project, base):
    text = f'# Ours.\nhardware = "{HOST.hopper}"  # really\n\n[indexes]\nvllm = false\n'
    project.write("gpu-stack.toml", text)
    assert project.run("init", "--base", base.python, "--dry-run", "--json").json()["base"].endswith(FILE)
    assert set(project.snapshot()) == {"gpu-stack.toml"}
    assert "--base alone" in project.run("init", "--base", base.python, "--cuda", "13", status=2).stderr
    for _ in range(2):
        project.run("init", "--base", base.python)
        assert project.read("gpu-stack.toml") == text.replace("really\n", f'really\nbase = "{FILE}"\n')


def test_each_target_gets_a_file_of_its_own(project, base):
    targets = {"far": FOREIGN.hopper, "one": HOST.hopper, "two": HOST.blackwell}
    project.write("gpu-stack.toml", "".join(f'[targets.{a}]\nhardware = "{b}"\n' for a, b in targets.items()))
    before = project.snapshot()
    for flags, message in {
        (): "choose one with --target",
        ("--target", "on"): "did you mean `one`",
        ("--target", "far"): f"the base is for {HOST.name}",
    }.items():
        assert message in project.run("init", "--base", base.python, *flags, status=2).stderr
    assert project.snapshot() == before
    for name in "one", "two", "one":
        project.run("init", "--base", base.python, "--target", name)
    files = {name: target.get("base") for name, target in project.toml("gpu-stack.toml")["targets"].items()}
    assert files == {"far": None, "one": FILE, "two": "gpu-stack.two.base.toml"}


def test_what_cannot_be_a_base(project, tmp_path):
    for python, message in {
        Venv(tmp_path / "plain").python: "has no GPU package",
        Base(project.path / ".venv").python: "the project's own environment",
        tmp_path / "nothing": "there is no Python",
    }.items():
        assert message in project.run("init", "--base", python, "--hardware", HOST.hopper, status=2).stderr
    assert project.snapshot() == {}


def test_an_inventory_is_read_as_people_save_it_and_damage_is_named(project, base, index):
    index.wheel("sympy", "1.13")
    record(project, base)
    project.run("lock")
    text = project.read(FILE)
    project.write(FILE, ("\ufeff" + text.replace("\n", "\r\n").replace(" = ", "=")).encode())
    project.run("lock", "--check")
    project.write(FILE, text.replace('"1.13"', '"1.14"').encode())
    for flags in [], ["--gpu-only"]:
        project.run("lock", "--check", *flags, status=1)
    for damaged, message in {
        text.partition("[symbols]")[0]: "symbols",
        text[:-5] + " zzzzzzzz'''": "the list of symbols is damaged",
        text.replace("cpu = ", "cpu =\u00a0"): "no-break space",
        text.replace('"kept"', '"held"'): "unknown role `held`",
        text.replace('"sympy"', '"torch"'): "torch is listed twice",
        text.replace("version = 1", "version = 2"): "upgrade gpustack",
        text + "#" * 16_000_000: "which is the limit",
    }.items():
        project.write(FILE, damaged.encode())
        complaint = project.run("lock", status=2).stderr
        assert complaint.startswith(f"error: {FILE}")
        assert message in complaint
