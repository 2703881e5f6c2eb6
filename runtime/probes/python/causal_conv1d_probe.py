from typing import Any

import torch
from causal_conv1d import causal_conv1d_fn
from torch.nn import functional
from torch_steps import compare


def by_definition(signal: Any, weights: Any, bias: Any) -> Any:
    channels, width = weights.shape
    padded = functional.pad(signal, (width - 1, 0))
    return functional.conv1d(padded, weights.unsqueeze(1), bias, groups=channels)


inputs = torch.randn(2, 32, 64), torch.randn(32, 4), torch.randn(32)
compare("causal convolution", causal_conv1d_fn, *inputs, reference=by_definition)
