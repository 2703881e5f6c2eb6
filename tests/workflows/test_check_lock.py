"""The check inside a project: the lock's target, and drift from it."""

from support.host import HOST
from support.installed import rows, shared_library
from support.paths import PYTHON_VERSION


def lock_row(project, *arguments, **options):
    return rows(project.run("check", "--quick", "--json", *arguments, **options))["environment", "lock"]


def test_drift_and_the_hook_under_plain_uv(project, index, fake_driver, tmp_path):
    cublas = shared_library(tmp_path, "libcublas.so.11")
    index.wheel(
        "nvidia-cublas-cu11", "11.11.3.6", tag=HOST.tag, members={"nvidia/cublas/lib/libcublas.so.11": cublas}
    )
    members = {
        "ctranslate2/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/_C.so')",
        "ctranslate2/_C.so": shared_library(tmp_path, "_C.so", needs=["libcublas.so.11"], code=[90]),
    }
    # The real releases are known to be CPU builds on Arm, so these are later than any.
    for version in ("99.0", "99.1"):
        index.wheel("ctranslate2", version, ["nvidia-cublas-cu11", "six"], tag=HOST.tag, members=members)
        index.wheel("six", version)
    project.manifest("ctranslate2", hardware=HOST.hopper)
    hopper = fake_driver(HOST.hopper)
    assert "has none yet" in project.run("check", env=hopper, status=1).stdout

    project.run("sync", "--no-check", env=hopper)
    project.uv("sync")
    project.uv("run", "python", "-c", "import ctranslate2")
    assert lock_row(project, env=hopper)["result"] == "passed"
    assert "is no target" in lock_row(project, env=fake_driver(HOST.blackwell), status=1)["detail"]

    project.uv("pip", "install", "--no-config", "six==99.0")
    assert lock_row(project, env=hopper)["notes"] == ["six 99.1 is locked, and 99.0 is installed"]
    project.uv("pip", "install", "--no-config", "ctranslate2==99.0")
    assert (
        lock_row(project, env=hopper, status=1)["detail"]
        == "ctranslate2 99.1 is locked, and 99.0 is installed"
    )
    project.uv("pip", "uninstall", "ctranslate2")
    assert "is not installed" in lock_row(project, env=hopper, status=1)["detail"]


def test_the_marker_and_the_gpu_must_agree(project, fake_driver):
    project.write(
        "gpu-stack.toml",
        f"""
        python = "{PYTHON_VERSION}"
        targets.hopper = {{ hardware = "{HOST.hopper}" }}
        targets.blackwell = {{ hardware = "{HOST.blackwell}", marker = "'another-kernel' in platform_release" }}
        """,
    )
    project.run("sync", env=fake_driver(HOST.hopper))
    assert project.run("check", "--json", env=fake_driver(HOST.hopper)).json()["target"] == "hopper"
    row = lock_row(project, env=fake_driver(HOST.blackwell), status=1)
    assert row["detail"] == "the GPU here is that of target `blackwell`, but uv's markers pick `hopper`"
    named = {**fake_driver(HOST.hopper), "GPU_STACK_TARGET": "blackwell"}
    assert "is not target `blackwell`" in lock_row(project, env=named, status=1)["detail"]
    assert "did you mean `hopper`" in project.run("check", "--target", "hoper", status=2).stderr
