"""Wheels that `gpustack build --out DIR` made compute on a real GPU. GPU_STACK_BUILT_WHEELS names that DIR.

They must be built for this GPU and this Python's torch. DIR also holds the wheels of what they import.
Run them one at a time, since LightGBM goes wrong on a shared GPU.
"""

import os
import zipfile
from pathlib import Path

import pytest

from support.real_gpu import check, copy_of_ours, on_request

pytestmark = on_request

PROGRAMS = {
    "pycuda": """
        import numpy, pycuda.autoinit, pycuda.gpuarray
        values = numpy.arange(1000, dtype="float32")
        assert ((pycuda.gpuarray.to_gpu(values) * 2 + 1).get() == values * 2 + 1).all()
        """,
    "torch_scatter": """
        import torch, torch_scatter
        values, groups = torch.randn(5000), torch.arange(5000) % 7
        found, _ = torch_scatter.scatter_max(values.cuda(), groups.cuda())
        assert found.tolist() == [values[groups == group].max().item() for group in range(7)]
        """,
    "lightgbm": """
        import lightgbm, numpy
        rows = numpy.random.default_rng(0).normal(size=(20000, 8))
        wanted = rows[:, 0] * 2 + rows[:, 1]
        model = lightgbm.train({"device": "cuda", "verbose": -1}, lightgbm.Dataset(rows, wanted), 60)
        assert numpy.abs(model.predict(rows) - wanted).mean() < 0.1
        """,
    "mamba_ssm": """
        import mamba_ssm, torch
        layer = mamba_ssm.Mamba(d_model=32, use_fast_path=False).cuda()
        layer(torch.randn(2, 64, 32, device="cuda")).square().sum().backward()
        assert 0 < layer.A_log.grad.abs().sum() < float("inf")
        """,
}


def venv_with(project, package):
    folder = Path(os.environ.get("GPU_STACK_BUILT_WHEELS", "absent"))
    if not list(folder.glob(f"{package}-*.whl")):
        pytest.skip(f"needs a wheel of {package} in the folder that GPU_STACK_BUILT_WHEELS names")
    venv = copy_of_ours(project)
    for wheel in folder.glob("*.whl"):
        # The copy's files are links into the real environment.
        if not list(venv.site.glob(f"{wheel.name.split('-')[0]}-*.dist-info", case_sensitive=False)):
            zipfile.ZipFile(wheel).extractall(venv.site)
    return venv


@pytest.mark.parametrize("package", PROGRAMS)
def test_it_computes_under_the_check(real_project, package):
    program = real_project.write("compute.py", PROGRAMS[package])
    found = check(real_project, venv_with(real_project, package), "--", "python", program)
    assert found["witness", "command"]["launches"] > 0


@pytest.mark.parametrize("probe", ["mamba-ssm", "lightgbm"])
def test_its_probe(real_project, probe):
    found = check(real_project, venv_with(real_project, probe.replace("-", "_")), "--only", probe)
    assert found["frameworks", probe]["result"] == "passed"
    assert found["witness", probe]["launches"] > 0
