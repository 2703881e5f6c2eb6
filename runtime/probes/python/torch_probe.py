from typing import Any

import torch
from torch.nn import functional
from torch_steps import attention, compare


def compiled_now(values: Any) -> Any:
    """Goes through NVRTC, which may not know a GPU that the prebuilt kernels run on."""
    source = "template <typename T> T square_plus_one(T x) { return x * x + T(1); }"
    return torch.cuda.jiterator._create_jit_fn(source)(values)


compare("matmul", torch.matmul, torch.randn(64, 96), torch.randn(96, 32))
compare("convolution", functional.conv2d, torch.randn(2, 8, 16, 16), torch.randn(8, 8, 3, 3))
if hasattr(functional, "scaled_dot_product_attention"):
    fused = functional.scaled_dot_product_attention
    heads = torch.randn(3, 1, 2, 32, 64)
    compare("attention", fused, *heads, reference=attention)
    compare("half attention", fused, *heads.half(), reference=attention)
compare("NVRTC kernel", compiled_now, torch.randn(256), reference=lambda values: values**2 + 1)
