from typing import Any

import torch
import triton
import triton.language as tl
from torch_steps import compare


def add_kernel(left: tl.tensor, right: tl.tensor, sums: tl.tensor, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(sums + offsets, tl.load(left + offsets) + tl.load(right + offsets))


def add(left: Any, right: Any) -> Any:
    sums = torch.empty_like(left)
    triton.jit(add_kernel)[(4,)](left, right, sums, block=256)
    return sums


compare("compiled kernel", add, torch.randn(1024), torch.randn(1024), reference=torch.add)
