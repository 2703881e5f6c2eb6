import tensorflow as tf
from harness import GPU_BUILD_CURE, DiagnosedError, expect_close, step
from numpy_reference import convolve, noise

if not tf.test.is_built_with_cuda():
    raise DiagnosedError(f"tensorflow {tf.__version__} is a CPU build", GPU_BUILD_CURE)
if not tf.config.list_physical_devices("GPU"):
    raise DiagnosedError("TensorFlow registers no GPU")
# Otherwise an operation that cannot run on the GPU moves to the CPU without a word.
tf.config.set_soft_device_placement(False)

with step("matmul"), tf.device("GPU:0"):
    left, right = noise(64, 96), noise(96, 32)
    expect_close(tf.matmul(left, right).numpy(), left @ right)

with step("convolution"), tf.device("GPU:0"):
    images, filters = noise(2, 8, 16, 16), noise(8, 8, 3, 3)
    result = tf.nn.conv2d(images.transpose(0, 2, 3, 1), filters.transpose(2, 3, 1, 0), 1, "VALID")
    expect_close(result.numpy().transpose(0, 3, 1, 2), convolve(images, filters))
