"""Wheels that are meant to lie over each other, as nvidia-cutlass-dsl's do."""

import pytest

from support.host import HOST
from support.installed import rows, shared_library
from support.paths import PYTHON_VERSION

SITE = f".venv/lib/python{PYTHON_VERSION}/site-packages"


@pytest.mark.parametrize("code", [(90,), ()], ids=["gpu", "cpu"])
def test_sync_and_check_agree_on_what_lies_on_top(project, index, fake_driver, tmp_path, code):
    def members(name):
        binary = shared_library(tmp_path, "runtime.so", code=code, source=f'char name[] = "{name * 999}";')
        return {"dsl/__init__.py": f"# {name[:4]}", "dsl/runtime.so": binary}

    base, top = members("base" * 9), members("cu13")
    index.wheel("dsl-libs-base", "4.5", members=base, tag=HOST.tag)
    index.wheel("dsl-libs-cu13", "4.5", ["dsl-libs-base==4.5"], members=top, tag=HOST.tag)
    index.wheel(
        "dsl",
        "4.5",
        ["dsl-libs-base", "dsl-libs-cu13; extra == 'top'"],
        extras=["top"],
        members={"dsl.py": ""},
    )
    project.manifest(hardware=HOST.hopper)
    project.pyproject("dsl[top]")
    gpu = fake_driver(HOST.hopper)

    def sync_gives(files):
        result = project.run("sync", "--json", env=gpu).json()
        assert {path: (project.path / SITE / path).read_bytes() for path in files} == {
            path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()
        }
        return result["installed"]

    def assert_disordered():
        row = rows(project.run("check", "--quick", "--json", env=gpu, status=1))[
            "environment", "dsl-libs-cu13"
        ]
        assert "is meant to lie over dsl-libs-base" in row["detail"]

    sync_gives(top)
    assert sync_gives(top) == []
    project.uv("sync", "--reinstall-package", "dsl-libs-base")
    assert_disordered()
    assert sync_gives(top) == ["dsl-libs-cu13 4.5"]

    # uv's race may leave any one file, and this one has the same size in both.
    (project.path / SITE / "dsl/__init__.py").unlink()
    project.write(f"{SITE}/dsl/__init__.py", base["dsl/__init__.py"])
    assert_disordered()
    sync_gives(top)

    project.pyproject("dsl")
    sync_gives(base)


@pytest.mark.network
@pytest.mark.slow
def test_real_cutlass(real_project):
    real_project.manifest("nvidia-cutlass-dsl[cu13]==4.5.2", hardware=HOST.hopper)
    sync = ("sync", "--target", HOST.hopper, "--no-check", "--json")
    real_project.run(*sync)
    real_project.uv("sync", "--reinstall-package", "nvidia-cutlass-dsl-libs-base")
    assert real_project.run(*sync).json()["installed"] == ["nvidia-cutlass-dsl-libs-cu13 4.5.2"]
    assert real_project.run(*sync).json()["installed"] == []
    assert "as it is meant to" in real_project.run("check", "--only", "environment").stdout
