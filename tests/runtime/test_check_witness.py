"""The third and fourth layers, with the real witness on the fake driver."""

import os
import re
import signal
import sys
import textwrap
import tomllib

import pytest

from support.installed import Venv, rows
from support.paths import GPUSTACK, ROOT

# As the CUDA runtime does, it gets the launch function from cuGetProcAddress, which it gets the same way.
DRIVER = """
import ctypes, os, time
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0

def look_up(through, name):
    address = ctypes.c_void_p()
    through(name, ctypes.byref(address), 13000, ctypes.c_uint64(0), None)
    return ctypes.CFUNCTYPE(ctypes.c_int)(address.value)

def launch():
    look_up(look_up(cuda.cuGetProcAddress_v2, b"cuGetProcAddress"), b"cuLaunchKernel")(*[None] * 11)

def copy():
    cuda.cuMemcpyHtoD_v2(ctypes.create_string_buffer(4), b"1234", ctypes.c_size_t(4))
"""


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


@pytest.mark.parametrize("witness", ["cupti", "driver"])
def test_watches_a_command_and_its_children(project, venv, fake_driver, witness):
    project.write("train.py", DRIVER + "import sys\nexec(sys.argv[1])\n")

    def watch(*command, status, **changes):
        arguments = ["check", "--json", "--witness", witness, "--", *command]
        return rows(project.run(*arguments, env=fake_driver("h100", **changes), status=status))[
            "witness", "command"
        ]

    twice = "python train.py 'launch()' && python train.py 'launch(); os._exit(0)'"
    assert watch("sh", "-c", twice, status=0)["launches"] == 2
    assert "launched no kernel" in watch("python", "train.py", "copy()", status=1)["detail"]
    assert watch("python", "train.py", "launch(); exit(5)", status=5)["result"] == "failed"
    refused = watch("python", "train.py", "launch()", fail="cuLaunchKernel", result=209, status=1)
    assert refused["notes"] == ["the driver refused 1 kernel, the last with error 209"]


def test_a_command_keeps_its_stdout(project, fake_driver):
    code = DRIVER + "launch(); print('mine')"
    result = project.run("check", "--", sys.executable, "-c", code, env=fake_driver("h100"))
    assert result.stdout == "mine\n"
    assert "1 kernel counted" in result.stderr


def test_every_probe_has_its_script_and_its_line_in_the_manual():
    names = {row["name"] for row in tomllib.loads((ROOT / "runtime/probes.toml").read_text())["probes"]}
    scripts = (ROOT / "runtime/probes/python").glob("*_probe.py")
    assert {path.name.removesuffix("_probe.py").replace("_", "-") for path in scripts} == names
    assert names <= set(re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/check.md").read_text(), re.MULTILINE))


def test_a_watched_command_may_finish_after_ctrl_c(project, fake_driver):
    script = 'trap "sleep 0.2; echo saved; exit 7" INT; echo ready; while :; do sleep 0.05; done'
    with project.start(
        [GPUSTACK, "check", "--", "sh", "-c", script],
        fake_driver("h100"),
        start_new_session=True,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, output) == (7, "saved\n")
    assert "exited with status 7 after 0 kernels" in errors
