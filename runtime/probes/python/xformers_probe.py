import torch
import xformers.ops
from harness import DiagnosedError
from torch_steps import attention_by_position, compare

if not hasattr(xformers.ops, "memory_efficient_attention"):
    raise DiagnosedError("it has no attention kernels", "mend what its row in the environment reports")

heads = torch.randn(3, 1, 64, 2, 64).half()
compare("attention", xformers.ops.memory_efficient_attention, *heads, reference=attention_by_position)
