import os

import jax
from harness import DiagnosedError, expect_close, step
from numpy_reference import convolve, noise

if jax.default_backend() != "gpu":
    for variable in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if os.environ.get(variable):
            setting = f"{variable}={os.environ[variable]}"
            raise DiagnosedError(f"{setting} forces JAX onto the CPU", f"unset {variable}")
    raise DiagnosedError("JAX runs on the CPU: its CUDA plugin is missing or did not start")

with step("matmul"):
    left, right = noise(64, 96), noise(96, 32)
    expect_close(jax.jit(jax.numpy.matmul)(left, right), left @ right)

with step("convolution"):
    images, filters = noise(2, 8, 16, 16), noise(8, 8, 3, 3)
    compiled = jax.jit(lambda *inputs: jax.lax.conv(*inputs, (1, 1), "VALID"))
    expect_close(compiled(images, filters), convolve(images, filters))
