"""`check -- COMMAND`, with the real witness and real libraries on the fake driver."""

import json
import sys

import pytest

from support.fake_driver import DRIVER
from support.installed import Venv, rows, shared_library

CUBLAS = "libcublas.so.11"
LAUNCHES = """
int cuLaunchKernel(void*, long, long, long, long, long, long, long, void*, void*, void*);
int launch(int count) {
  while (count-- > 0) cuLaunchKernel(launch, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
  return 0;
}
"""


def calls(function, room=8):
    return f"int {function}(int); int run(int count) {{ volatile char room[{room}]; return {function}(count) + 1; }}"


RUNS_LAUNCHES = LAUNCHES + calls("launch")


@pytest.fixture
def venv(project, fake_driver):
    venv = Venv(project.path / ".venv")
    cupti = {"nvidia/cu13/lib/libcupti.so.13": fake_driver.library.read_bytes()}
    venv.install("nvidia-cuda-cupti", "13.0.85", cupti)
    return venv


@pytest.fixture
def library(tmp_path, fake_driver):
    (tmp_path / "libcuda.so.1").symlink_to(fake_driver.library)
    return lambda name, **options: shared_library(tmp_path, name, **options)


@pytest.fixture
def install(venv, library):
    """A package whose `run(count)` launches kernels."""

    def install(name, source=RUNS_LAUNCHES, needs=("libcuda.so.1",), code=(90,), **options):
        binary = library(
            f"lib{name}.so", source=source, needs=needs, code=code, link="-fPIC " + options.pop("link", "")
        )
        start = f"import ctypes; run = ctypes.CDLL(__path__[0] + '/lib{name}.so').run"
        members = {f"{name}/__init__.py": options.pop("start", start), f"{name}/lib{name}.so": binary}
        venv.install(name, "1.0", members, **options)

    return install


class Watched(dict):
    """The rows by name."""

    def __init__(self, result):
        super().__init__({name: row for (_, name), row in rows(result).items()})
        self.usage = json.loads(result.stdout.splitlines()[-1])["usage"]
        self.launches = {one["name"]: one["launches"] for one in self.usage["packages"]}


@pytest.fixture
def watch(project, venv, fake_driver):
    def run(code, *arguments, status=0, command=("python", "train.py"), env=None, **changes):
        project.write("train.py", DRIVER + code)
        variables = {**fake_driver("h100", **changes), **(env or {})}
        return Watched(
            project.run("check", "--json", *arguments, "--", *command, env=variables, status=status)
        )

    return run


EACH_WITNESS = pytest.mark.parametrize("witness", [(), ("--witness", "cupti"), ("--witness", "driver")])


@EACH_WITNESS
def test_counts_what_a_command_and_its_children_launch(watch, witness):
    twice = ("sh", "-c", "python train.py && python train.py")
    assert watch("launch(); os._exit(0)", *witness, command=twice)["command"]["launches"] == 2
    assert "launched no kernel" in watch("copy()", *witness, status=1)["command"]["detail"]
    refused = watch("launch()", *witness, fail="cuLaunchKernel", result=209, status=1)
    assert refused["command"]["notes"] == ["the driver refused 1 kernel, the last with error 209"]


@EACH_WITNESS
def test_a_captured_launch_does_not_count(watch, witness):
    usage = watch("launch(); launch(stream=7); launch(stream=8)", *witness).usage
    assert (usage["launches"], usage["captured_launches"]) == (2, 1)
    watch("launch(stream=7)", *witness, status=1)


@EACH_WITNESS
def test_a_shared_kernel_goes_to_each_of_its_callers(watch, venv, library, install, witness):
    cublas = library(CUBLAS, source=LAUNCHES, needs=("libcuda.so.1",), link="-fPIC")
    venv.install("nvidia-cublas-cu11", "11.11.3.6", {f"nvidia/cublas/lib/{CUBLAS}": cublas})
    for name, room in (("first", 8), ("second", 200), ("idle", 8)):
        install(name, calls("launch", room), needs=(CUBLAS,), link="-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib")
    install("unused")
    seen = watch("import first, second, idle; first.run(600); second.run(20); first.run(1)", *witness)
    assert seen.launches == {"first": 601, "second": 20, "idle": 0}
    assert seen["idle"]["notes"] == ["it was loaded, and launched nothing"]


def test_a_kernel_from_a_cache_goes_to_the_python_that_launches_it(project, watch, venv, library):
    project.write(
        "cache/kernel.so", library("kernel.so", source=LAUNCHES, needs=("libcuda.so.1",), link="-fPIC")
    )
    jit = "import ctypes\ndef run(count):\n    ctypes.CDLL('cache/kernel.so').launch(count)\n"
    venv.install("jit-compiler", "1.0", {"jit/__init__.py": jit})
    seen = watch(
        "import jit; jit.run(300); ctypes.CDLL('cache/kernel.so').launch(2); launch()",
        "--require",
        "jit_compiler",
    )
    assert seen.launches == {"jit-compiler": 300, "kernel.so": 2, "train.py": 1}


def test_packages_are_found_in_whatever_python_the_command_runs(project, venv, watch, install):
    install("kernels")
    other = Venv(project.home / "other")
    assert watch(
        "import kernels; kernels.run(3)", "-p", other.python, command=(venv.python, "train.py")
    ).launches == {"kernels": 3}


def test_require(watch, install):
    install("engine")
    install("front", calls("launch"), needs=("libengine.so",), link="-Wl,-rpath,$ORIGIN/../engine")
    install("idle")
    install("unused")
    program = "import front, idle; front.run(2)"
    assert watch(program, "--require", "engine,front")["front"]["detail"] == "2 kernels, through engine"
    seen = watch(program, "--require", "idle", "--require", "unused", "--require", "engin", status=1)
    assert seen["idle"]["detail"] == seen["unused"]["detail"] == "it is required, and launched no kernel"
    install("solver-cu13", start="import ctypes; ctypes.CDLL(__path__[0] + '/libsolver-cu13.so').run(1)")
    watch("__import__('solver-cu13')", "--require", "solver")
    assert seen["engin"]["cures"] == ["did you mean `engine`?"]


def test_python_that_calls_another_package_has_launched_nothing(watch, install):
    install("engine")
    install("wrapper", start="import engine; engine.run(2)")
    assert watch("import wrapper", "--require", "wrapper", status=1).launches == {"engine": 2}


def test_a_cpu_build_fails_if_it_was_loaded(project, watch, venv, install):
    install("onnxruntime", "int run;", needs=(), code=())
    install("jaxlib", "int run;", needs=(), code=())
    venv.install("jax", "0.11.0", {"jax/__init__.py": "import jaxlib"}, requires=["jaxlib"])
    watch("launch()")
    seen = watch("launch(); import onnxruntime, jax", status=1)
    assert seen["onnxruntime"]["detail"] == "onnxruntime 1.0 is a CPU build"
    assert "has no CUDA plugin" in seen["jax"]["detail"]
    project.manifest(allow_cpu=["ort"])
    watch("launch(); import onnxruntime, jax", "--allow-cpu", "jax")


def test_a_gpu_library_that_did_not_load_fails(project, watch, library, install):
    start = """import ctypes
def load():
    try:
        ctypes.CDLL(__path__[0] + "/libprovider.so")
    except OSError:
        pass
load()"""
    install("provider", "int run;", needs=(CUBLAS,), start=start)
    row = watch("launch(); import provider", status=1)["provider"]
    assert row["detail"] == f"the GPU library of provider 1.0 did not load, for lack of {CUBLAS}"
    assert "nvidia-cublas-cu11" in row["cures"][0]
    found_later = f"launch(); import provider; ctypes.CDLL('{project.write(CUBLAS, library(CUBLAS))}')"
    watch(found_later, status=1)
    watch(found_later + "; provider.load()")


def test_a_command_that_fails_is_reported_as_that(project, watch, install, fake_driver):
    install("onnxruntime", "int run;", needs=(), code=())
    seen = watch("import onnxruntime, absent", "--require", "torch", "--min-busy", "5", status=1)
    assert [name for name, row in seen.items() if row["result"] == "failed"] == ["command"]
    errors = project.run("check", "--", "python", "train.py", env=fake_driver("h100"), status=1).stderr
    assert "the command failed: it exited with status 1" in errors
    assert "launched no kernel" not in errors and "never asked" not in errors
    assert "signal 11" in watch("launch(); ctypes.string_at(0)", status=139)["command"]["detail"]


def test_each_gpu_is_known_whatever_a_child_calls_it(watch):
    both = ("sh", "-c", "python train.py; CUDA_VISIBLE_DEVICES=2 python train.py")
    seen = watch("launch(1000); cuda.cuCtxSetCurrent(1); launch(2000); launch(3000)", command=both, count=5)
    gpus = [(gpu["index"], gpu["launches"], gpu["busy_seconds"]) for gpu in seen.usage["gpus"]]
    assert gpus == [(0, 1, 0.001), (1, 2, 0.005), (2, 1, 0.001), (3, 2, 0.005)]
    assert seen["gpu 3"]["notes"] == ["nothing ran on gpu 4"]


def test_min_busy(watch):
    assert watch("launch(10**9)", "--min-busy", "99.5%").usage["busy_percent"] == pytest.approx(100)
    assert "--min-busy asks for 50%" in watch("launch(1)", "--min-busy", "50", status=1)["busy"]["detail"]


def test_without_cupti_it_says_what_is_not_known(watch):
    broken = {"fail": "cuptiActivityRegisterCallbacks"}
    seen = watch("launch(10**9)", **broken)
    assert (seen.usage["timing"], seen.usage["busy_seconds"], seen["gpu 0"]["launches"]) == ("none", None, 1)
    assert "only the driver's functions were watched" in seen["busy"]["detail"]
    assert (
        "nvidia-cuda-cupti"
        in watch("launch(10**9)", "--min-busy", "1", status=1, **broken)["busy"]["cures"][0]
    )


def test_asking_for_a_cupti_that_is_not_there_counts_at_the_driver(project, watch):
    bare = Venv(project.home / "bare").python
    seen = watch("launch()", "-p", bare, "--witness", "cupti", env={"CUDA_HOME": str(project.home)})
    assert seen["command"]["detail"] == "1 kernel counted at the driver's launch functions"


def test_times_survive_an_exit_without_cleaning_up_and_a_loss_is_told(watch):
    assert watch("launch(5); os._exit(0)").usage["timing"] == "whole"
    killed = ("sh", "-c", "python train.py; true")
    assert (
        watch("for _ in range(700): launch(1)\nos.kill(os.getpid(), 9)", command=killed).usage["timing"]
        == "partial"
    )


def test_a_worker_that_is_killed_after_its_work_is_timed(watch):
    usage = watch(
        "launch(5); cuda.cuCtxSynchronize(); os.kill(os.getpid(), 15)",
        command=("sh", "-c", "python train.py; true"),
    ).usage
    assert (usage["timing"], usage["busy_seconds"]) == ("whole", 5e-6)


def test_a_program_with_its_own_profiler_gets_cupti(watch, venv):
    profiler = (
        f"ctypes.CDLL('{venv.site}/nvidia/cu13/lib/libcupti.so.13').cuptiActivityRegisterCallbacks(0, 0)"
    )
    usage = watch(f"launch(9); {profiler}; launch(9)").usage
    assert (usage["launches"], usage["kernels_run"], usage["timing"]) == (2, 1, "partial")


def test_a_flood_is_sampled_and_a_new_kernel_is_still_timed(watch, install):
    install("flood")
    usage = watch("import flood; flood.run(50000); launch(30000); time.sleep(0.1)").usage
    assert (usage["timing"], usage["kernels_run"]) == ("sampled", 50001)
    assert usage["busy_seconds"] == pytest.approx(0.08)


def test_a_sample_holds_the_rare_long_kernels_in_their_share(watch, install):
    uneven = LAUNCHES.replace("launch, 1, 1,", "launch, count % 1000 ? 32 : 63, 1,") + calls("launch")
    install("flood", uneven)
    usage = watch("import flood; flood.run(10000); time.sleep(0.4)").usage
    assert (usage["timing"], usage["busy_seconds"]) == ("sampled", pytest.approx(0.32031, abs=4e-5))


def test_warns_of_an_idle_gpu_only_beside_a_busy_cpu(watch):
    assert watch("launch(1)")["busy"]["warnings"] == []
    spin = "\nwhile time.process_time() < 4.3: pass"
    assert "all but idle" in watch("launch(3000)" + spin)["busy"]["warnings"][0]
    assert watch("launch(30000)" + spin)["busy"]["warnings"] == []


def test_warns_of_a_later_program_that_never_launches(watch):
    spin = "import time\nwhile time.process_time() < 5.3: pass"
    script = ("sh", "-c", 'python train.py; python -c "$0"', spin)
    usage = (seen := watch("launch(1)", command=script)).usage
    # On a crowded machine, the CPU was not this command's.
    assert bool(seen["busy"]["warnings"]) == (usage["cpu_seconds"] > 0.75 * usage["wall_seconds"])


def test_a_command_keeps_its_stdout(project, fake_driver):
    code = DRIVER + "launch(); print('mine')"
    result = project.run("check", "--", sys.executable, "-c", code, env=fake_driver("h100"))
    assert result.stdout == "mine\n"
    assert "1 kernel counted" in result.stderr
    unended = project.run("check", "--json", "--", "printf", "mine", env=fake_driver("h100"), status=1)
    assert rows(unended)["witness", "command"]["launches"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--require", "torch"], "goes with a command"),
        (["--min-busy", "nan", "--", "true"], "takes a percentage"),
        (["--min-busy", "101", "--", "true"], "takes a percentage"),
        (["--min-busy", "", "--", "true"], "takes a percentage"),
        (["--min-busy", "5", "--witness", "driver", "--", "true"], "cannot time kernels"),
        (["--require", "", "--", "true"], "takes the name"),
    ],
)
def test_bad_arguments(project, arguments, message):
    assert message in project.run("check", *arguments, status=2).stderr


def test_a_package_that_replaces_the_bases_gets_its_own_launches(
    project, venv, install, fake_driver, tmp_path
):
    base = Venv(tmp_path / "image")
    install("ops")
    install("kept")
    for path in list(venv.site.glob("*")):
        if path.name.startswith(("ops", "kept")):
            path.rename(base.site / path.name)
    install("ops")
    layer = f"# Written by `gpustack sync`, for the base of {base.python}\n{base.site}\n"
    (venv.site / "zz_gpu_stack_base.pth").write_text(layer)
    for names in "ops, kept", "kept, ops":
        program = f"{DRIVER}import {names}; ops.run(3); kept.run(2)"
        result = project.run("check", "--json", "--", "python", "-c", program, env=fake_driver("h100"))
        found = rows(result)
        assert [found["witness", name]["launches"] for name in ("ops", "kept")] == [3, 2]
