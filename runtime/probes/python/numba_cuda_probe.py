from typing import Any

from harness import expect_close, step
from numba import cuda
from numpy_reference import noise


def square_plus_one(values: Any) -> None:
    index = cuda.grid(1)
    values[index] = values[index] * values[index] + 1


with step("compiled kernel"):
    on_cpu = noise(256)
    on_gpu = cuda.to_device(on_cpu)
    cuda.jit(square_plus_one)[2, 128](on_gpu)
    expect_close(on_gpu.copy_to_host(), on_cpu * on_cpu + 1)
