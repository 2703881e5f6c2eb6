import cupy
from harness import expect_close, step
from numpy_reference import noise

left, right = noise(64, 96), noise(96, 32)

with step("NVRTC kernel"):
    kernel = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x * x + 1", "square_plus_one")
    expect_close(kernel(cupy.asarray(left)), left * left + 1)

with step("reduction"):
    expect_close(cupy.asarray(left).sum(axis=1), left.sum(axis=1))

with step("matmul"):
    expect_close(cupy.asarray(left) @ cupy.asarray(right), left @ right)
