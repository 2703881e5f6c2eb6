from typing import Any

import torch
from torch_steps import compare
from vllm import _custom_ops

EPSILON = 1e-6


def rms_norm(values: Any, weights: Any) -> Any:
    result = torch.empty_like(values)
    _custom_ops.rms_norm(result, values, weights, EPSILON)
    return result


def by_definition(values: Any, weights: Any) -> Any:
    return values * (values.square().mean(-1, keepdim=True) + EPSILON).rsqrt() * weights


compare("RMS norm", rms_norm, torch.randn(8, 256).half(), torch.randn(256).half(), reference=by_definition)
