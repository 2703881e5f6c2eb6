"""Inputs and CPU results for the frameworks that come with NumPy."""

from typing import Any

import numpy as np

GENERATOR = np.random.default_rng(0)


def noise(*shape: int) -> Any:
    return GENERATOR.standard_normal(shape).astype(np.float32)


def convolve(images: Any, filters: Any) -> Any:
    """NCHW images with OIHW filters, unpadded."""
    windows = np.lib.stride_tricks.sliding_window_view(images, filters.shape[2:], axis=(2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, filters)
