from typing import Any

import ctranslate2
from harness import FOLDER, expect_close, step
from numpy_reference import noise

WIDTH = 32
WORDS = ["<unk>", "<s>", "</s>", *"abcdefghijklm"]


def write_model() -> None:
    """A one-layer language model with random weights."""
    model = ctranslate2.specs.TransformerDecoderModelSpec.from_config(num_layers=1, num_heads=2)
    decoder, layer = model.decoder, model.decoder.layer[0]
    for norm in (decoder.layer_norm, layer.self_attention.layer_norm, layer.ffn.layer_norm):
        norm.gamma, norm.beta = 1 + noise(WIDTH) / 10, noise(WIDTH) / 10
    for part, rows in (
        (decoder.embeddings, len(WORDS)),
        (layer.self_attention.linear[0], 3 * WIDTH),
        (layer.self_attention.linear[1], WIDTH),
        (layer.ffn.linear_0, WIDTH),
        (layer.ffn.linear_1, WIDTH),
        (decoder.projection, len(WORDS)),
    ):
        part.weight = noise(rows, WIDTH) / 5
    model.register_vocabulary(WORDS)
    model.validate()
    model.optimize()
    model.save(str(FOLDER))


def score(device: str) -> Any:
    generator = ctranslate2.Generator(str(FOLDER), device=device, compute_type="float32")
    return generator.score_batch([["<s>", *"badge", "</s>"]])[0].log_probs


write_model()
expected = score("cpu")
with step("tiny model"):
    expect_close(score("cuda"), expected)
