"""The pins for uv's benchmark requirements, against uv's own on real PyPI."""

import pytest
from packaging.version import Version

pytestmark = pytest.mark.network

DATE = "2026-12-20T00:00:00Z"


def pins_of_uv(project, path, *flags):
    target = ["--python-version=3.12", "--python-platform=x86_64-manylinux_2_28", f"--exclude-newer={DATE}"]
    result = project.uv("pip", "compile", path, "--no-annotate", "--no-header", *target, *flags)
    return dict(line.split("==") for line in result.stdout.split())


def our_pins(project, path):
    requirements = [
        text for line in path.read_text().splitlines() if (text := line.partition("#")[0].strip())
    ]
    project.manifest(*requirements, hardware="h100", python="3.12", exclude_newer=DATE)
    project.run("lock", "--no-uv")
    return project.versions()


@pytest.mark.parametrize("name", ["jupyter", "trio", "boto3", "starlette-fastapi", "numpy-numba"])
def test_the_pins_are_uvs(real_project, shared, name):
    path = shared / f"data/requirement-sets/{name}.in"
    assert pins_of_uv(real_project, path) == our_pins(real_project, path)


def test_where_not_all_can_be_newest_uv_accepts_the_pins_and_its_own_are_no_better(real_project, shared):
    path = shared / "data/requirement-sets/airflow.in"
    theirs, ours = pins_of_uv(real_project, path), our_pins(real_project, path)
    constraints = real_project.write("ours.txt", "".join(f"{name}=={ours[name]}\n" for name in ours))
    assert pins_of_uv(real_project, path, "--constraints", constraints) == ours
    providers = [name for name in ours.keys() & theirs.keys() if name.startswith("apache-airflow")]
    assert all(Version(ours[name]) >= Version(theirs[name]) for name in providers)
