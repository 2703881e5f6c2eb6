"""A build backend that needs no tool from an index.

It runs setup.py, which sets `name`, and may set `version`, `requires`, and `build`: a function from the config
settings to the files of the package.
"""

import platform
import runpy
import zipfile
from pathlib import Path


def describe():
    setup = {"version": "1.0", "requires": [], "build": lambda settings: []} | runpy.run_path("setup.py")
    stem = setup["name"].replace("-", "_")
    lines = [f"Name: {setup['name']}", f"Version: {setup['version']}"]
    lines += [f"Requires-Dist: {line}" for line in setup["requires"]]
    return setup, stem, f"{stem}-{setup['version']}", "Metadata-Version: 2.1\n" + "\n".join(lines) + "\n"


def prepare_metadata_for_build_wheel(folder, config_settings=None):
    _, _, release, metadata = describe()
    info = Path(folder, f"{release}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(metadata)
    return info.name


def build_wheel(folder, config_settings=None, metadata_directory=None):
    setup, stem, release, metadata = describe()
    tag = f"py3-none-linux_{platform.machine()}"
    members = {f"{stem}/{file}": Path(file).read_bytes() for file in setup["build"](config_settings or {})}
    members |= {
        f"{stem}/__init__.py": "",
        f"{release}.dist-info/METADATA": metadata,
        f"{release}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    record = f"{release}.dist-info/RECORD"
    members[record] = "".join(f"{name},,\n" for name in [*members, record])
    with zipfile.ZipFile(Path(folder, f"{release}-{tag}.whl"), "w") as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return f"{release}-{tag}.whl"


build_editable = build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
