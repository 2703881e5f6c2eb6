from typing import Any

import lightgbm
from harness import DiagnosedError, expect_close, step
from numpy_reference import noise

# Few distinct values, so that the GPU and the CPU must find the same splits.
features = noise(512, 4).round().clip(-2, 2)


def predict(device: str) -> Any:
    settings = {"device_type": device, "num_leaves": 8, "num_threads": 1, "verbosity": -1}
    table = lightgbm.Dataset(features, label=3 * features[:, 0] + features[:, 1])
    return lightgbm.train(settings, table, num_boost_round=4).predict(features)


expected = predict("cpu")
with step("training"):
    try:
        expect_close(predict("cuda"), expected)
    except DiagnosedError as error:
        error.cure = "LightGBM can go wrong on a GPU that other processes use; give it one of its own"
        raise
