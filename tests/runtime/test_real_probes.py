"""Each probe against its real package, as far as it gets with no GPU. It notices a changed API."""

import pytest

from support.host import AARCH64, HOST
from support.installed import Venv, rows

pytestmark = [pytest.mark.network, pytest.mark.slow]

# Words of the CUDA runtime, which will not take the fake driver for a real one.
NO_DRIVER = "driver"
CPU_BUILD = "is a CPU build"


@pytest.mark.parametrize(
    ("probe", "requirements", "stop"),
    [
        ("torchvision", ["torchvision"], NO_DRIVER),
        ("onnxruntime", ["onnxruntime"], CPU_BUILD),
        ("paddle", ["paddlepaddle", "setuptools"], CPU_BUILD),
        ("jax", ["jax"], "CUDA plugin"),
        ("tensorflow", ["tensorflow"], CPU_BUILD if HOST is AARCH64 else "GPU"),
        ("xgboost", ["xgboost"], "trained on the CPU"),
        ("ctranslate2", ["ctranslate2"], CPU_BUILD if HOST is AARCH64 else NO_DRIVER),
    ],
)
def test_probe_stops_where_it_needs_a_gpu(real_project, fake_driver, probe, requirements, stop):
    venv = Venv(real_project.path / ".venv")
    real_project.uv("pip", "install", "--no-build", "--python", venv.python, *requirements)
    result = real_project.run("check", "--only", probe, "--json", env=fake_driver("h100"), status=1)
    assert stop in rows(result)["frameworks", probe]["detail"]
