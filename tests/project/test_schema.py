"""docs/gpu-stack.schema.json says what the manifest's reader does."""

import json
import re

from support.bases import inventory
from support.paths import ROOT

SCHEMA = json.loads((ROOT / "docs/gpu-stack.schema.json").read_text())
TARGET = SCHEMA["definitions"]["target"]["properties"]


def as_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def complaint(project, manifest):
    """What is wrong with the manifest. `export` reads it, and then only misses the lock."""
    project.write("gpu-stack.toml", "".join(f"{key} = {as_toml(value)}\n" for key, value in manifest.items()))
    result = project.run("export", status=None)
    return result.stderr if result.status == 2 else ""


def test_it_has_the_readers_keys(project):
    unknown = {"qqqqqqqqqqqq": 1}
    for manifest, properties in ((unknown, SCHEMA["properties"]), ({"targets": {"a": unknown}}, TARGET)):
        listed = complaint(project, manifest).split("the keys here are")[1]
        assert set(re.findall(r"[\w-]+", listed)) - {"and"} == set(properties)


def test_the_reader_takes_every_example_and_refuses_other_types(project):
    project.write("pyproject.toml", "")
    project.write("gpu-stack.base.toml", inventory(""))
    base = {"hardware": "gb10", "python": "3.12"}
    for key, described in [*SCHEMA["properties"].items(), *TARGET.items()]:
        for example in described.get("examples") or TARGET[key]["examples"]:
            assert complaint(project, {**base, key: example}) == ""
        assert complaint(project, {**base, key: True}).startswith("error: gpu-stack.toml:")
