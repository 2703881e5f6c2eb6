"""Tiny wheels with the names, versions and traps of a real torch and ONNX Runtime stack."""

from support.index import Index
from support.machines import built
from support.packages import ARM, X86
from support.pytorch import PyTorchIndex

MAC = "py3-none-macosx_11_0_arm64"
WINDOWS = "py3-none-win_amd64"
EVERY_PLATFORM = (ARM, X86, MAC, WINDOWS)


def publish_torch(index: Index, pytorch: PyTorchIndex) -> None:
    """torch 2.9.0, whose Arm wheel on PyPI is a CPU build. Arm's torchvision has no label on any index."""
    index.wheel("filelock", "3.0")
    for tag in EVERY_PLATFORM:
        index.wheel("torch", "2.9.0", ["filelock"], tag=tag, members=built("torch", "cpu"))
        index.wheel("torchvision", "0.24.0", ["torch==2.9.0"], tag=tag, members=built("torchvision", "cpu"))
    for variant in ("cu128", "cu130"):
        vendor = pytorch.variant(variant)
        needs = ["filelock", "triton==3.5.0; platform_system == 'Linux'"]
        for tag, label in ((ARM, ""), (X86, f"+{variant}")):
            vendor.wheel("torch", f"2.9.0+{variant}", needs, tag=tag, members=built("torch", variant))
            members = built("torchvision", variant)
            vendor.wheel("torchvision", f"0.24.0{label}", ["torch==2.9.0"], tag=tag, members=members)
    for tag in (ARM, X86):
        index.wheel("triton", "3.5.0", tag=tag)


def publish_onnxruntime(index: Index) -> None:
    """The GPU package has its CPU twin's files, and leaves cuDNN to an extra."""
    for tag in EVERY_PLATFORM:
        index.wheel("onnxruntime", "1.30.0", tag=tag, members=built("onnxruntime", "cpu"))
    for tag in (ARM, X86):
        index.wheel("nvidia-cudnn-cu13", "9.13.0", tag=tag)
        index.wheel(
            "onnxruntime-gpu",
            "1.30.0",
            ["nvidia-cudnn-cu13~=9.0; extra == 'cudnn'"],
            extras=["cudnn"],
            tag=tag,
            members=built("onnxruntime", "gpu build"),
        )
    index.wheel("rembg", "2.0", ["onnxruntime>=1.20"])


def publish_causal_conv1d(index: Index) -> None:
    """A package that only has source, with all that its built-in recipe requires but torch."""
    index.sdist("causal-conv1d", "1.5.3", ["torch"], static=False)
    for name in ("packaging", "ninja", "einops"):
        index.wheel(name, "1.0")
    index.wheel("nvidia-cuda-runtime", "13.0.96", tag=ARM)
