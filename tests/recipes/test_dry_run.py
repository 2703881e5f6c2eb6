"""`build --dry-run` for a machine other than this one."""

import platform
import shutil

import pytest

from support.host import FOREIGN, HOST

RECIPE = """
releases = [{ version = "1.0", path = "tiny" }]
prerequisites = [{ header = "such.h", apt = "such-dev", dnf = "such-devel" }]
[[steps]]
name = "step"
run = ["true"]
"""


def lock(project, head="requires = []", **keys):
    project.write("tiny/setup.py", "")
    project.write("gpu-stack-recipes/tiny-cuda.toml", head + RECIPE)
    project.manifest("tiny-cuda", **keys)
    return project.run("lock", "--no-uv").stdout


def cures(project):
    return "\n".join(project.run("build", "--dry-run", "--json").json()["builds"][0]["cures"])


@pytest.mark.parametrize(
    ("glibc", "managers"), [("2.34", ["dnf"]), ("2.35", ["apt"]), (None, ["dnf", "apt"])]
)
def test_another_cpu_gets_its_own_systems_packages(project, glibc, managers):
    lock(project, hardware=FOREIGN.hopper, glibc=glibc)
    text = cures(project)
    assert [manager for manager in ("dnf", "apt") if f"`{manager} install " in text] == managers
    assert ("such-devel" in text) == ("dnf" in managers)
    assert "modules" in text
    assert "sudo" not in text


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs a machine with apt")
def test_the_same_cpu_is_another_machine_when_its_glibc_is_rhels(project):
    lock(project, hardware=HOST.hopper, glibc="2.34")
    text = project.run("build", "--dry-run").stdout
    assert "`dnf install " in text
    assert "apt install" not in text
    assert f"this one has {platform.libc_ver()[1]}" in text

    lock(project, hardware=HOST.hopper)
    assert "To get them on this machine:\n  sudo apt install " in project.run("build", "--dry-run").stdout


def test_every_command_gives_an_extension_its_torchs_cuda(project, pytorch):
    pytorch.publish("cu129", "torch", "2.8.0+cu129")
    table = lock(project, "requires = []\nlinks-torch = true", hardware="gh200", cuda="12.8")
    assert "1.0 (recipe, CUDA 12.9)" in table
    assert "1.0 (recipe, CUDA 12.9)" in project.run("why", "tiny-cuda").stdout
    assert project.packages()["tiny-cuda"]["gpu"]["cuda"] == "12.9"
    text = project.run("build", "--dry-run").stdout
    assert "It is built with CUDA 12.9, not the target's 12.8, as it must match torch 2.8.0+cu129.\n" in text
