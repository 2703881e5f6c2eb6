"""`check -- COMMAND` on a real GPU. It needs what test_real_gpu.py does, and runs in that very Python."""

import json
import sys

import pytest

from support.installed import rows
from support.real_gpu import on_request

pytestmark = on_request

TRAIN = """
import torch
def train(device, steps=200, wrap=lambda model: model):
    layers = torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 10)
    model = wrap(torch.nn.Sequential(*layers).to(device))
    optimizer = torch.optim.Adam(model.parameters())
    rows, labels = torch.randn(512, 256).to(device), torch.randint(10, (512,)).to(device)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(rows), labels).backward()
        optimizer.step()
"""
ONE_OPERATION = "import torch\n(torch.ones(99, device='cuda') * 2).cpu()\n"
CPU_ONNXRUNTIME = """
import numpy, onnx.parser, onnxruntime
model = onnx.parser.parse_model('''
    <ir_version: 8, opset_import: ["" : 17]> square (float[256,256] a) => (float[256,256] b) { b = MatMul(a, a) }
''')
session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CUDAExecutionProvider"])
for _ in range(500):
    session.run(None, {"a": numpy.ones((256, 256), "float32")})
"""
THREE_FRAMEWORKS = """
import os
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import torch, cupy, jax.numpy
left = torch.ones(256, 256).cuda()
for _ in range(300):
    left @ left
same = cupy.asarray(left)
for _ in range(20):
    same @ same
(jax.numpy.ones((64, 64)) @ jax.numpy.ones((64, 64))).block_until_ready()
"""
TRITON = """
import threading, torch, triton, triton.language as tl
@triton.jit
def fill(values):
    tl.store(values, 1.0)
values = torch.zeros(4).cuda()
fill[(1,)](values)
thread = threading.Thread(target=lambda: fill[(1,)](values))
thread.start()
thread.join()
"""


@pytest.fixture
def watch(real_project):
    def run(program, *arguments, status=0, command=None):
        command = command or [sys.executable, real_project.write("program.py", program)]
        result = real_project.run("check", "--json", *arguments, "--", *command, status=None)
        found = {name: row for (_, name), row in rows(result).items()}
        for name, row in found.items():
            print(f"{name:14}{row['result']:11}{row['detail']}", *row["warnings"], *row["notes"], sep=" | ")
        assert result.status == status, result.stderr
        report = json.loads(result.stdout.splitlines()[-1])
        launches = {one["name"]: one["launches"] for one in report["usage"]["packages"] if one["launches"]}
        return found, launches, report["usage"]

    return run


def test_training(watch):
    found, launches, usage = watch(TRAIN + "train('cuda')", "--require", "torch")
    assert launches == {"torch": usage["kernels_run"]} and usage["kernels_run"] > 2000
    assert [gpu["index"] for gpu in usage["gpus"]] == [0]
    assert not found["busy"]["warnings"]


def test_compiled_training_with_graphs(watch):
    found, launches, usage = watch(
        TRAIN + "train('cuda', wrap=lambda m: torch.compile(m, mode='reduce-overhead'))"
    )
    assert set(launches) <= {"torch", "triton"} and usage["kernels_run"] > launches["torch"] > 1000
    assert not found["busy"]["warnings"]


def test_training_that_stayed_on_the_cpu(watch):
    found, launches, _ = watch(ONE_OPERATION + TRAIN + "train('cpu', 1000)")
    assert launches == {"torch": 2}
    assert "all but idle" in found["busy"]["warnings"][0]


@pytest.mark.parametrize(
    "more", ["", "torch.compile(lambda x: x.sin() * 2)(torch.ones(99).cuda())"], ids=["plain", "compiled"]
)
def test_a_one_liner_raises_no_alarm(watch, more):
    assert not watch(ONE_OPERATION + more)[0]["busy"]["warnings"]


@pytest.mark.parametrize("witness", ["", "--witness=driver", "--witness=cupti"])
def test_cpu_onnxruntime_beside_torch(watch, witness):
    found, launches, _ = watch(ONE_OPERATION + CPU_ONNXRUNTIME, *witness.split(), status=1)
    assert launches == {"torch": 2}
    assert "is a CPU build" in found["onnxruntime"]["detail"]


@pytest.mark.parametrize("witness", ["", "--witness=cupti"])
def test_a_graph_that_is_never_replayed(watch, witness):
    program = "import torch\nx = torch.zeros(4).cuda()\nwith torch.cuda.graph(torch.cuda.CUDAGraph()): x += 1"
    _, launches, usage = watch(program, *witness.split())
    assert (launches, usage["kernels_run"], usage["captured_launches"]) == ({"torch": 2}, 2, 1)


@pytest.mark.parametrize("witness", ["", "--witness=cupti"])
def test_frameworks_that_share_a_cublas_kernel(watch, witness):
    found, launches, _ = watch(THREE_FRAMEWORKS, "--require", "torch,cupy,jax", *witness.split())
    assert set(launches) == {"torch", "cupy", "jax"}
    assert launches["cupy"] * 15 == launches["torch"] >= 300
    assert not found["busy"]["warnings"]


def test_kernels_compiled_at_run_time(watch):
    found, launches, _ = watch(TRITON, "--require", "triton", "--require", "torch", status=1)
    assert launches == {"triton": 2} and found["torch"]["result"] == "failed"


def test_workers_that_end_without_cleaning_up(watch):
    program = f"""import multiprocessing, torch
for _ in range(2):
    worker = multiprocessing.get_context("fork").Process(target=exec, args=({ONE_OPERATION!r},))
    worker.start()
    worker.join()"""
    _, launches, usage = watch(program)
    assert (launches, usage["timing"]) == ({"torch": 4}, "whole")


def test_a_pool_that_kills_its_workers(watch):
    program = f"""import multiprocessing
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.apply(exec, [{ONE_OPERATION!r}])"""
    _, launches, usage = watch(program)
    assert (launches, usage["timing"]) == ({"torch": 2}, "whole")


def test_a_program_that_profiles_itself(watch):
    program = """
with torch.profiler.profile() as profile:
    for _ in range(10):
        torch.ones(9, device="cuda")
    torch.cuda.synchronize()
assert sum(event.device_type.name == "CUDA" for event in profile.events()) == 10
"""
    _, launches, usage = watch(ONE_OPERATION + program)
    assert (launches, usage["timing"]) == ({"torch": 12}, "partial")


def test_busy_time_of_a_program_that_is_not_python(watch, real_project):
    source = """
        __global__ void spin(unsigned nanoseconds) {
          unsigned long long start, now;
          asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
          do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now)); while (now - start < nanoseconds);
        }
        int main() {
          for (int count = 0; count < 100000; ++count) spin<<<1, 1>>>(count % 997 ? 5000 : 5000000);
          spin<<<64, 1>>>(1000000000);
          return cudaDeviceSynchronize();
        }
        """
    real_project.execute("nvcc", real_project.write("spin.cu", source), "-o", "spin")
    _, launches, usage = watch("", "--min-busy", "10", command=["./spin"])
    assert (launches, usage["timing"]) == ({"spin": 100001}, "sampled")
    # The kernels wait for two seconds in all, and each takes a little to start.
    assert usage["busy_seconds"] == pytest.approx(2.1, rel=0.1)
