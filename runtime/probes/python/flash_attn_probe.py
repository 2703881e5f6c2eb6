from typing import Any

import torch
from flash_attn import flash_attn_func
from torch_steps import attention, compare


def by_definition(*inputs: Any) -> Any:
    return attention(*[value.transpose(1, 2) for value in inputs]).transpose(1, 2)


compare("attention", flash_attn_func, *torch.randn(3, 1, 64, 2, 64).half(), reference=by_definition)
