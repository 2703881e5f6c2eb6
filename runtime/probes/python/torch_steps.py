"""For torch and all that is built on it. Importing it fails unless torch has a GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from harness import GPU_BUILD_CURE, DiagnosedError, expect_close, step

if torch.version.cuda is None:
    raise DiagnosedError(f"torch {torch.__version__} is a CPU build", GPU_BUILD_CURE)
# Unlike is_available(), this says why not.
torch.cuda.init()
torch.manual_seed(0)


def compare(
    name: str,
    function: Callable[..., Any],
    *inputs: Any,
    reference: Callable[..., Any] | None = None,
    tolerance: float = 0.01,
) -> None:
    """Runs `function` on the GPU, and it or `reference` on the CPU, there in float32."""
    with step(name):
        widened = [value.float() if value.is_floating_point() else value for value in inputs]
        expected = (reference or function)(*widened)
        result = function(*[value.cuda() for value in inputs])
        if not result.is_cuda:
            raise DiagnosedError("the result is not on the GPU")
        expect_close(result.cpu(), expected, tolerance)


def attention(query: Any, key: Any, value: Any) -> Any:
    """By its definition, for tensors of (batch, heads, length, width)."""
    return (query @ key.transpose(-1, -2) / query.shape[-1] ** 0.5).softmax(-1) @ value


def attention_by_position(*inputs: Any) -> Any:
    """The same for (batch, length, heads, width)."""
    return attention(*[value.transpose(1, 2) for value in inputs]).transpose(1, 2)
