import paddle
from harness import GPU_BUILD_CURE, DiagnosedError, expect_close, step
from numpy_reference import convolve, noise

if not paddle.is_compiled_with_cuda():
    raise DiagnosedError(f"paddle {paddle.__version__} is a CPU build", GPU_BUILD_CURE)
paddle.set_device("gpu:0")

with step("matmul"):
    left, right = noise(64, 96), noise(96, 32)
    expect_close(paddle.matmul(paddle.to_tensor(left), paddle.to_tensor(right)).numpy(), left @ right)

with step("convolution"):
    images, filters = noise(2, 8, 16, 16), noise(8, 8, 3, 3)
    result = paddle.nn.functional.conv2d(paddle.to_tensor(images), paddle.to_tensor(filters))
    expect_close(result.numpy(), convolve(images, filters))

# The two above can be all cuBLAS and cuDNN, which run on GPUs that paddle's own kernels do not.
with step("elementwise kernel"):
    values = noise(256)
    expect_close(paddle.nn.functional.relu(paddle.to_tensor(values)).numpy(), values.clip(0))
