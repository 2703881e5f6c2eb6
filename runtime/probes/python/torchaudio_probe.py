from typing import Any

import torch
from torch_steps import compare
from torchaudio import functional


def spectrogram(sound: Any, window: Any) -> Any:
    return functional.spectrogram(sound, 0, window, 64, 32, 64, power=2.0, normalized=False)


compare("spectrogram", spectrogram, torch.randn(1024), torch.hann_window(64))

# The spectrogram is torch's work. This one runs torchaudio's own kernels.
labels, frames, lengths = (torch.tensor(value, dtype=torch.int32) for value in ([[1, 2]], [4], [2]))
compare("RNN-T loss", functional.rnnt_loss, torch.randn(1, 4, 3, 5), labels, frames, lengths)
