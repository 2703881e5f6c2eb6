import json
from typing import Any

import xgboost
from harness import GPU_BUILD_CURE, DiagnosedError, expect_close, step
from numpy_reference import noise

if not xgboost.build_info()["USE_CUDA"]:
    raise DiagnosedError(f"xgboost {xgboost.__version__} is a CPU build", GPU_BUILD_CURE)

# Few distinct values, so that the GPU and the CPU must find the same splits.
features = noise(512, 4).round().clip(-2, 2)
table = xgboost.DMatrix(features, label=3 * features[:, 0] + features[:, 1])


def train(on_gpu: bool) -> Any:
    settings = {"tree_method": "hist", "max_depth": 3, "nthread": 1}
    if xgboost.__version__.startswith("1."):
        settings["tree_method"] = "gpu_hist" if on_gpu else "hist"
    else:
        settings["device"] = "cuda" if on_gpu else "cpu"
    return xgboost.train(settings, table, num_boost_round=4)


expected = train(on_gpu=False).predict(table)
with step("training"):
    booster = train(on_gpu=True)
    if json.loads(booster.save_config())["learner"]["generic_param"].get("device") == "cpu":
        raise DiagnosedError("XGBoost found no GPU that it can use, and trained on the CPU")
    expect_close(booster.predict(table), expected)
