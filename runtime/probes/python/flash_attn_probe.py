import torch
from flash_attn import flash_attn_func
from torch_steps import attention_by_position, compare

compare("attention", flash_attn_func, *torch.randn(3, 1, 64, 2, 64).half(), reference=attention_by_position)
