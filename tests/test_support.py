"""The stand-ins are only worth something if the real uv takes them for the real thing."""

import pytest

from support.paths import PYTHON_VERSION


@pytest.mark.parametrize("like_a_mirror", [False, True])
def test_uv_installs_generated_packages(project, index, like_a_mirror):
    index.html, index.sidecars = like_a_mirror, not like_a_mirror
    index.wheel("Top.Level", "1.0", ["source-only; extra == 'more'"])
    index.wheel("Top.Level", "2.0", yanked=True)
    index.sdist("source-only", "3.0", ["leaf"], static=False)
    index.wheel("leaf", "4.0")
    project.pyproject("top-level[more]")
    project.uv("sync")
    assert project.installed() == {"top-level": "1.0", "source-only": "3.0", "leaf": "4.0"}


def test_uv_installs_from_the_recorded_pytorch_pages(project, pytorch, shared):
    pytorch.replay(shared / "data/pytorch-index/pages-2026-05-19")
    place = [
        "--python-platform",
        "aarch64-manylinux_2_28",
        "--python-version",
        PYTHON_VERSION,
        "--target",
        "site",
    ]
    project.uv("pip", "install", *place, "--default-index", pytorch.url + "/cu130", "torchvision==0.25.0")
    assert "2.10.0+cu130" in project.read("site/torch/__init__.py")
