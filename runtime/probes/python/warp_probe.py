import warp
from harness import DiagnosedError, expect_close, step
from numpy_reference import noise

Floats = warp.array(dtype=float)


def square_plus_one(values: Floats) -> None:  # type: ignore[valid-type]
    index = warp.tid()
    values[index] = values[index] * values[index] + 1.0  # type: ignore[index]


warp.init()
if not warp.is_cuda_available():
    raise DiagnosedError("Warp found no GPU that it can use")

with step("compiled kernel"):
    on_cpu = noise(256)
    on_gpu = warp.array(on_cpu, dtype=float, device="cuda")
    warp.launch(warp.kernel(square_plus_one), dim=256, inputs=[on_gpu], device="cuda")
    expect_close(on_gpu.numpy(), on_cpu * on_cpu + 1)
