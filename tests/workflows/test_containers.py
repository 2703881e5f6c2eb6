"""The examples' Dockerfiles, played in folders. No Docker engine and no image is involved."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from support.bases import Base
from support.host import HOST
from support.paths import GPUSTACK, ROOT, UV
from support.releases import publish


def play(project, dockerfile, root, programs=()):
    """Follows each instruction with `root` for /, and returns what CMD prints."""
    path = os.pathsep.join([str(root / "usr/local/bin"), *map(str, programs), project.env["PATH"]])
    env = {"PATH": path, "GPU_STACK_UV": None}
    folder = root
    for line in dockerfile.splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "ENV":
            env.update([rest.split("=")])
        elif instruction == "WORKDIR":
            folder = root / rest.lstrip("/")
            folder.mkdir(parents=True)
        elif instruction == "COPY":
            *sources, to = rest.split()
            copy(project.path, sources, root / to[1:] if to.startswith("/") else folder / to)
        elif instruction == "RUN":
            words = [word for word in shlex.split(rest) if not word.startswith("--mount=type=cache")]
            project.execute("env", *words, env=env, cwd=folder)
        elif instruction == "CMD":
            return project.execute("env", *json.loads(rest), env=env, cwd=folder).stdout
        else:
            assert instruction in {"", "#", "ARG", "FROM"}
    raise AssertionError("it has no CMD")


def copy(context, sources, to):
    for source in sources:
        found = list(context.glob(source.rstrip("/"))) if "[" in source else [context / source]
        for path in found:
            to.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, to, dirs_exist_ok=True, symlinks=True)
            else:
                shutil.copy(path, to, follow_symlinks=False)


@pytest.fixture(autouse=True)
def context(project, index):
    files = {"torch/__init__.py": "build = 'published'"}
    publish(index, {"torch 2.12.0": {"gpu": "90", "files": files}, "app 1": ["torch"], "sympy 1.13": {}})
    publish(index, {"xgboost 9": {"gpu": "90"}, "xgboost-cpu 9": {}})
    project.write("train.py", "import app, torch; print(torch.build)")
    (project.path / "tools").mkdir()
    for program in GPUSTACK, UV:
        (project.path / "tools" / Path(program).name).symlink_to(program)


def dockerfile(name):
    return (ROOT / "examples" / name / "Dockerfile").read_text()


def test_on_an_ngc_image(project, tmp_path):
    base = Base(tmp_path / "image/usr")
    project.pyproject("app")
    project.run("init", "--base", base.python, "--hardware", HOST.hopper)
    project.run("lock")
    assert play(project, dockerfile("container-ngc"), tmp_path / "image", [base.python.parent]) == "tuned\n"
    assert project.installed(tmp_path / "image/app/.venv") == {"app": "1", "sympy": "1.13"}


@pytest.mark.parametrize("more", [[], ["xgboost-cpu"]])
def test_on_a_plain_cuda_image(project, tmp_path, more):
    project.pyproject("app", *more)
    project.manifest("torch", hardware=HOST.hopper)
    project.run("lock")
    assert (project.path / ".gpu-stack").exists() == bool(more)
    assert play(project, dockerfile("container-cuda"), tmp_path / "image") == "published\n"


def test_the_cached_layer_needs_the_generated_folder(project, tmp_path):
    project.pyproject("app", "xgboost-cpu")
    project.manifest("torch", hardware=HOST.hopper)
    project.run("lock")
    without = dockerfile("container-cuda").replace("COPY .gpu-stac[k]/ .gpu-stack/", "")
    with pytest.raises(AssertionError, match=r"\.gpu-stack/ do not match"):
        play(project, without, tmp_path / "image")
