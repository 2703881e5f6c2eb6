"""The third and fourth layers, with the real witness on the fake driver."""

import re
import textwrap
import tomllib

import pytest

from support.fake_driver import DRIVER
from support.installed import Venv, rows
from support.paths import ROOT


@pytest.fixture
def venv(project, fake_driver):
    venv = Venv(project.path / ".venv")
    venv.install(
        "nvidia-cuda-cupti", "13.0.85", {"nvidia/cu13/lib/libcupti.so.13": fake_driver.library.read_bytes()}
    )
    return venv


@pytest.fixture
def probe(project, venv, fake_driver):
    """Checks a CuPy whose import takes the probe's place, and does `work` as its one step."""

    def run(work, *arguments, status, **changes):
        steps = f"import harness\nwith harness.step('work'):\n{textwrap.indent(work, '    ')}\n"
        venv.install(
            "cupy-cuda13x", "14.0.0", {"cupy.py": f"{DRIVER}{steps}harness.record('end')\nos._exit(0)"}
        )
        found = rows(
            project.run("check", "--json", *arguments, env=fake_driver("h100", **changes), status=status)
        )
        return found["frameworks", "cupy"], found["witness", "cupy"]

    return run


@pytest.mark.parametrize(
    ("witness", "evidence"), [("cupti", "by CUPTI"), ("driver", "at the driver's launch functions")]
)
def test_counts_launches_and_not_copies(probe, witness, evidence):
    _, seen = probe("launch(); launch(); copy()", "--witness", witness, status=0)
    assert (seen["launches"], seen["detail"]) == (2, f"2 kernels counted {evidence}: work 2")
    work, seen = probe("copy()", "--witness", witness, status=1)
    assert (work["result"], seen["result"], seen["launches"]) == ("passed", "failed", 0)


def test_does_without_a_cupti_that_will_not_count(probe):
    _, seen = probe("launch()", fail="cuptiSubscribe", status=0)
    assert "at the driver's launch functions" in seen["detail"]


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ("launch(); harness.expect_close([1.0, 2.5], [1.0, 2.0])", "the GPU gave 2.5 where the CPU gave 2"),
        ("launch(); harness.expect_close([float('nan')], [1.0])", "the GPU gave nan"),
        ("raise RuntimeError('CUDA error: no kernel image is available')", "it was built for other GPUs"),
        ("os.write(2, b'Mismatched GPU Architecture'); os.abort()", "it was built for other GPUs"),
        ("ctypes.string_at(0)", "it crashed with signal 11"),
        ("os._exit(0)", "it exited with status 0"),
    ],
)
def test_a_failed_probe_is_one_row_with_cause_and_cure(probe, work, cause):
    row, seen = probe(work, status=1)
    assert row["detail"].startswith(f"work: {cause}")
    assert row["cures"]
    assert seen["result"] == "not tested"


def test_a_probe_that_hangs(probe):
    assert "it hung" in probe("time.sleep(600)", "--time-limit", "1", status=1)[0]["detail"]


def test_warnings_raise_no_alarm(probe):
    probe("import warnings; warnings.warn('out of memory soon; capability 12.1'); launch()", status=0)


def test_with_no_gpu_nothing_passes_but_the_quick_rows_can(project, venv, fake_driver):
    venv.install("cupy-cuda13x", "14.0.0", {"cupy.py": "raise SystemExit('must not run')"})
    found = rows(project.run("check", "--json", env=fake_driver("no-device"), status=1))
    assert found["frameworks", "cupy"]["result"] == "not tested"
    assert "no framework was run" in project.run("check", "--quick", env=fake_driver("h100")).stdout
    assert "no GPU was tested" in project.run("check", "--quick", "--hardware", "h100").stdout


def test_every_probe_has_its_script_and_its_line_in_the_manual():
    names = {row["name"] for row in tomllib.loads((ROOT / "runtime/probes.toml").read_text())["probes"]}
    scripts = (ROOT / "runtime/probes/python").glob("*_probe.py")
    assert {path.name.removesuffix("_probe.py").replace("_", "-") for path in scripts} == names
    assert names <= set(re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/check.md").read_text(), re.MULTILINE))


def test_a_probe_that_needs_the_gpu_alone_waits_for_the_others(project, venv, fake_driver):
    ends = "import harness, os\nharness.record('end')\nos._exit(0)"
    venv.install(
        "cupy-cuda13x", "14.0.0", {"cupy.py": f"import time; time.sleep(0.5); open('ended', 'w')\n{ends}"}
    )
    venv.install(
        "lightgbm", "4.7.0", {"lightgbm.py": "import os; raise SystemExit(str(os.path.exists('ended')))"}
    )
    found = rows(project.run("check", "--json", "--only", "cupy,lightgbm", env=fake_driver("h100"), status=1))
    assert found["frameworks", "lightgbm"]["detail"].endswith("True")
