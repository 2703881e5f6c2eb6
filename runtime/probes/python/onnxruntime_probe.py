"""It does not call preload_dlls(): the user's program may not, and the libraries must be found anyway."""

from __future__ import annotations

from typing import Any

import onnxruntime
from harness import GPU_BUILD_CURE, DiagnosedError, expect_close, step
from numpy_reference import convolve, noise

PROVIDER = "CUDAExecutionProvider"


def field(number: int, value: int | str | bytes) -> bytes:
    """A protobuf field, which spares the environment the onnx package."""

    def varint(rest: int) -> bytes:
        return bytes([rest]) if rest < 128 else bytes([rest & 127 | 128]) + varint(rest >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def model(operator: str) -> bytes:
    """c = operator(a, b) on floats, in IR version 8 and operator set 17. The numbers are onnx.proto's."""
    floats = field(2, field(1, field(1, 1)))
    node = field(1, "a") + field(1, "b") + field(2, "c") + field(4, operator)
    inputs = b"".join(field(11, field(1, name) + floats) for name in "ab")
    graph = field(1, node) + field(2, "probe") + inputs + field(12, field(1, "c") + floats)
    return field(1, 8) + field(8, field(2, 17)) + field(7, graph)


def run(operator: str, first: Any, second: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    # The Python layer has a second fall-back of its own.
    session = onnxruntime.InferenceSession(model(operator), options, [PROVIDER], enable_fallback=0)
    session.disable_fallback()
    if PROVIDER not in session.get_providers():
        raise DiagnosedError("the CUDA provider did not load")
    return session.run(None, {"a": first, "b": second})[0]


if PROVIDER not in onnxruntime.get_available_providers():
    raise DiagnosedError(
        f"onnxruntime {onnxruntime.__version__} is a CPU build, with no CUDA provider",
        GPU_BUILD_CURE,
    )

# cuDNN, cuBLAS and onnxruntime's own kernels, in that order.
images, filters, left, right = noise(2, 8, 16, 16), noise(8, 8, 3, 3), noise(64, 64), noise(64, 64)
with step("Conv"):
    expect_close(run("Conv", images, filters), convolve(images, filters))
with step("MatMul"):
    expect_close(run("MatMul", left, right), left @ right)
with step("Add"):
    expect_close(run("Add", left, right), left + right)
