import torch
import torchvision
from torch_steps import compare

corners = torch.rand(64, 2) * 40
boxes = torch.cat([corners, corners + 20], dim=1)
compare("nms", lambda *inputs: torchvision.ops.nms(*inputs, 0.5), boxes, torch.rand(64), tolerance=0)
