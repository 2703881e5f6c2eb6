from typing import Any

import torch
from bitsandbytes import functional
from torch_steps import compare


def round_trip(weights: Any) -> Any:
    return functional.dequantize_4bit(*functional.quantize_4bit(weights, quant_type="nf4"))


# No value is further than 0.16 of its block's largest from one of NF4's sixteen levels.
compare("4-bit round trip", round_trip, torch.randn(64, 64).half(), reference=torch.clone, tolerance=0.16)
