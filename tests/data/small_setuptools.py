"""As much of setuptools as builds one package with one extension, for tests that cannot reach PyPI."""

import os
import runpy
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path
from types import SimpleNamespace

project = SimpleNamespace()


def Extension(name, **options):
    return SimpleNamespace(name=name, **options)


def setup(**options):
    vars(project).update(options)


def build_wheel(folder, config_settings=None, metadata_directory=None):
    runpy.run_path("setup.py")
    (package,), (module,) = project.packages, project.ext_modules
    binary = module.name.replace(".", "/") + sysconfig.get_config_var("EXT_SUFFIX")
    command = ["g++", "-shared", "-fPIC", *os.environ.get("LDFLAGS", "").split(), *module.sources]
    command += [f"-I{path}" for path in [*module.include_dirs, sysconfig.get_path("include")]]
    command += [f"-L{path}" for path in module.library_dirs] + [f"-l{name}" for name in module.libraries]
    subprocess.run([*command, *module.extra_link_args, "-o", binary], check=True)

    patterns = ["*.py", Path(binary).name, *project.package_data.get(package, [])]
    members = {str(path): path.read_bytes() for pattern in patterns for path in Path(package).glob(pattern)}
    abi = "cp{}{}".format(*sys.version_info)
    tag = f"{abi}-{abi}-linux_{os.uname().machine}"
    stem = f"{project.name}-{project.version}"
    info = f"{stem}.dist-info"
    members[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {project.version}\n"
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
    members[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*members, f"{info}/RECORD"])
    with zipfile.ZipFile(Path(folder, f"{stem}-{tag}.whl"), "w") as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return f"{stem}-{tag}.whl"
