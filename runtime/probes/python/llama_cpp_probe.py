from __future__ import annotations

import struct
from typing import Any

import llama_cpp
from harness import FOLDER, DiagnosedError, expect_close, step
from numpy_reference import noise

MODEL = FOLDER / "tiny.gguf"
WIDTH, HIDDEN, HEADS, LAYERS = 128, 256, 2, 2
WORDS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
WORDS += [f"w{number}" for number in range(320 - len(WORDS))]
# Unknown, control, byte and normal tokens.
WORD_KINDS = [2, 3, 3, *[6] * 256, *[1] * (len(WORDS) - 259)]
# GGUF's numbers for the kinds of value.
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
ALIGNMENT = 32


def encode(kind: int, value: Any) -> bytes:
    if kind == STRING:
        return struct.pack("<Q", len(value)) + bytes(value, "ascii")
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def setting(key: str, kind: int, value: Any) -> bytes:
    if not isinstance(value, list):
        return encode(STRING, key) + struct.pack("<I", kind) + encode(kind, value)
    items = b"".join(encode(kind, item) for item in value)
    return encode(STRING, key) + struct.pack("<IIQ", ARRAY, kind, len(value)) + items


def weights() -> dict[str, Any]:
    tensors = {"token_embd": noise(len(WORDS), WIDTH), "output": noise(len(WORDS), WIDTH) / 10}
    tensors["output_norm"] = 1 + noise(WIDTH) / 10
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            tensors[f"blk.{layer}.{name}"] = 1 + noise(WIDTH) / 10
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            tensors[f"blk.{layer}.{name}"] = noise(WIDTH, WIDTH) / 20
        for name in ("ffn_gate", "ffn_up"):
            tensors[f"blk.{layer}.{name}"] = noise(HIDDEN, WIDTH) / 20
        tensors[f"blk.{layer}.ffn_down"] = noise(WIDTH, HIDDEN) / 20
    return tensors


def write_model() -> None:
    """A two-layer llama with random weights, as GGUF version 3."""
    settings = [
        setting("general.architecture", STRING, "llama"),
        setting("llama.context_length", UINT32, 256),
        setting("llama.embedding_length", UINT32, WIDTH),
        setting("llama.feed_forward_length", UINT32, HIDDEN),
        setting("llama.block_count", UINT32, LAYERS),
        setting("llama.attention.head_count", UINT32, HEADS),
        setting("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        setting("tokenizer.ggml.model", STRING, "llama"),
        setting("tokenizer.ggml.tokens", STRING, WORDS),
        setting("tokenizer.ggml.scores", FLOAT32, [0.0] * len(WORDS)),
        setting("tokenizer.ggml.token_type", INT32, WORD_KINDS),
    ]
    tensors = weights()
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings)) + b"".join(settings)
    data = b""
    for name, tensor in tensors.items():
        shape = struct.pack(f"<I{tensor.ndim}Q", tensor.ndim, *reversed(tensor.shape))
        # Type 0 is float32. Each tensor's size is a multiple of the alignment.
        header += encode(STRING, f"{name}.weight") + shape + struct.pack("<IQ", 0, len(data))
        data += tensor.astype("<f4").tobytes()
    MODEL.write_bytes(header + bytes(-len(header) % ALIGNMENT) + data)


def logits(gpu_layers: int) -> Any:
    # So few tokens that llama.cpp does not lend the CPU run's work to the GPU.
    tokens = [1, 260, 270, 280, 290, 300]
    threads = {"n_threads": 1, "n_threads_batch": 1}
    model = llama_cpp.Llama(str(MODEL), n_gpu_layers=gpu_layers, n_ctx=256, logits_all=True, **threads)
    model.eval(tokens)
    return model.scores[: len(tokens)].copy()


write_model()
expected = logits(gpu_layers=0)
if not llama_cpp.llama_supports_gpu_offload():
    raise DiagnosedError("llama.cpp offloads to no GPU: it is a CPU build, or its CUDA backend did not start")
with step("tiny model"):
    expect_close(logits(gpu_layers=-1), expected, tolerance=0.03)
