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


def scaled_sine(values: Any) -> Any:
    return values.sin() * 2


# These only take time. Each torch knows some of them.
SHORTCUTS = {
    "compile_threads": 1,
    "fx_graph_cache": False,
    "autotune_local_cache": False,
    "pattern_matcher": False,
    "use_joint_graph_passes": False,
    "triton.autotune_pointwise": False,
}

# It writes a Triton kernel of its own, and needs a Triton that suits this torch.
if hasattr(torch, "compile") and torch._dynamo.is_dynamo_supported():
    options = {name: SHORTCUTS[name] for name in torch._inductor.list_options() if name in SHORTCUTS}
    compiled = torch.compile(scaled_sine, fullgraph=True, options=options)
    compare("torch.compile", compiled, torch.randn(1024), reference=scaled_sine)
