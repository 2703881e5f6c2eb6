"""PyPI's real placeholders, with a stand-in for NVIDIA's index."""

import pytest

from support.vendors import Vendors

pytestmark = pytest.mark.network


def test_tensorrt_gives_way_to_a_wheel(real_project, new_server):
    vendors = Vendors(real_project, new_server)
    nvidia = vendors.publish("nvidia", "", {"tensorrt-cu13-libs 11.3.0.99": {"gpu": "90 120"}})
    real_project.manifest("tensorrt==11.3.0.99", python="3.12")
    real_project.run("lock")
    wheel = nvidia.projects["tensorrt-cu13-libs"][0]
    assert real_project.packages()["tensorrt-cu13-libs"]["sha256"] == wheel.sha256
    assert wheel.sha256 in real_project.read("uv.lock")
    assert vendors.asked() == ["nvidia"]


def test_without_that_index_no_release_of_tensorrt_is_run(real_project):
    real_project.manifest("tensorrt", python="3.12")
    refusal = real_project.run("lock", status=1).stderr
    assert "NVIDIA runs an index that lists" in refusal
    assert "build backend" not in refusal
