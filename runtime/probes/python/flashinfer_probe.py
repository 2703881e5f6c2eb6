"""It takes the kernel from FlashInfer's own cache when that has it, as compiling takes many seconds."""

from typing import Any

import torch
from flashinfer.activation import silu_and_mul
from torch_steps import compare


def by_definition(values: Any) -> Any:
    gate, other = values.chunk(2, dim=-1)
    return torch.nn.functional.silu(gate) * other


compare("gated SiLU", silu_and_mul, torch.randn(8, 512).half(), reference=by_definition)
