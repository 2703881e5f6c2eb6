import torch
from mamba_ssm.ops.selective_scan_interface import selective_scan_fn, selective_scan_ref
from torch_steps import compare

batch, channels, length, states = 2, 16, 64, 8
signal, steps = torch.randn(batch, channels, length), torch.rand(batch, channels, length)
decay = -torch.rand(channels, states)
into, out_of = torch.randn(batch, states, length), torch.randn(batch, states, length)
compare("selective scan", selective_scan_fn, signal, steps, decay, into, out_of, reference=selective_scan_ref)
