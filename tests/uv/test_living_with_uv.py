"""After `lock`, plain uv keeps each machine's builds. Set GPU_STACK_UV to try another uv."""

import pytest

from support.machines import Machine
from support.packages import ARM, X86
from support.paths import PYTHON_TAG, PYTHON_VERSION
from support.releases import publish
from support.stand_in_stack import (
    EVERY_PLATFORM,
    MAC,
    publish_causal_conv1d,
    publish_onnxruntime,
    publish_torch,
)

TWO_ARM_TARGETS = f"""
    python = "{PYTHON_VERSION}"
    frameworks = ["torch", "torchvision"]

    [targets.spark]
    hardware = "gb10"

    [targets.cluster]
    hardware = "gh200"
    cuda = "12.8"
    marker = "'64k' in platform_release"
"""


def sync_mac(project):
    folder = str(project.home / "mac")
    project.uv("sync", "--python-platform", "aarch64-apple-darwin", env={"UV_PROJECT_ENVIRONMENT": folder})
    return project.installed(folder)


def test_three_machines_keep_their_builds_through_daily_uv(project, index, pytorch):
    publish_torch(index, pytorch)
    index.wheel("ultralytics", "8.0", ["torch", "torchvision"])
    project.write("gpu-stack.toml", TWO_ARM_TARGETS)
    project.pyproject("torchvision")
    project.run("lock")
    project.uv("lock", "--check")
    spark, cluster = Machine(project, "gb10"), Machine(project, "gh200")

    for machine, *command in [
        (spark, "sync", "--locked"),
        (cluster, "add", "ultralytics"),
        (spark, "remove", "torchvision"),
        (cluster, "lock", "--upgrade"),
    ]:
        machine.uv(*command)
        spark.uv("run", "python", "-c", "import torch")
        cluster.uv("sync")
        assert [spark.build_of("torch"), spark.build_of("torchvision")] == ["cu130", "cu130"], command
        assert [cluster.build_of("torch"), cluster.build_of("torchvision")] == ["cu128", "cu128"], command
        assert "triton" in cluster.installed()
        mac = sync_mac(project)
        assert (mac["torch"], mac["torchvision"], "triton" in mac) == ("2.9.0", "0.24.0", False)


def test_a_hand_written_set_up_is_shown_narrowed_and_put_back(project, index, pytorch):
    publish_torch(index, pytorch)
    index.wheel("rich", "14.0")
    project.manifest("torch", hardware="gh200")
    project.pyproject(
        "torch",
        more=f"""
        [[tool.uv.index]]
        name = "pytorch-cu128"
        url = "{pytorch.url}/cu128"
        explicit = true

        [tool.uv]
        override-dependencies = [
            "triton ; sys_platform == 'win32'",  # optional on Arm
        ]

        [tool.uv.sources]
        torch = {{ index = "pytorch-cu128" }}
        """,
    )
    before = project.snapshot()
    assert 'index = "pytorch-cu128"' in project.run("lock", "--dry-run").stderr
    assert project.snapshot() == before

    assert "remove-config" in project.run("lock").stderr
    machine = Machine(project, "gh200")
    machine.uv("sync")
    assert machine.installed() == {"torch": "2.9.0+cu130", "triton": "3.5.0", "filelock": "3.0"}
    server = Machine(project, "x86")
    server.uv("sync")
    assert server.installed() == {"torch": "2.9.0+cu128", "filelock": "3.0"}
    locked = project.snapshot()
    assert "remove-config" not in project.run("lock").stderr
    assert project.snapshot() == locked

    project.run("remove-config")
    assert project.snapshot()["pyproject.toml"] == before["pyproject.toml"]

    project.run("lock")
    project.uv("add", "--no-sync", "--dev", "rich")
    project.run("remove-config")
    assert project.toml("pyproject.toml")["dependency-groups"] == {"dev": ["rich>=14.0"]}
    assert set(before["pyproject.toml"].decode().splitlines()) <= set(
        project.read("pyproject.toml").splitlines()
    )


@pytest.mark.parametrize("has_uv_toml", [False, True])
def test_a_twin_added_later_gives_way_and_added_libraries_arrive(project, index, has_uv_toml):
    publish_onnxruntime(index)
    project.manifest("onnxruntime")
    if has_uv_toml:
        project.write("uv.toml", "compile-bytecode = false\n")
    project.run("lock")
    project.run("lock", "--check")
    spark = Machine(project, "gb10")
    spark.uv("add", "rembg")
    assert set(spark.installed()) == {"onnxruntime-gpu", "nvidia-cudnn-cu13", "rembg"}
    assert set(sync_mac(project)) == {"onnxruntime", "rembg"}
    spark.uv("sync", "--no-default-groups")
    assert "nvidia-cudnn-cu13" in spark.installed()
    project.run("remove-config")
    assert not (project.path / ".gpu-stack").exists()


def test_wheels_that_differ_in_their_requirements_get_their_own(project, index):
    index.wheel("on-arm", "1.0")
    index.wheel("on-mac", "1.0")
    index.wheel("torch", "2.9.0", ["on-mac"], tag=MAC)
    index.wheel("torch", "2.9.0", ["on-arm"], tag=X86)
    project.manifest("torch", hardware="h100")
    project.run("lock")
    server = Machine(project, "x86")
    server.uv("sync")
    assert set(server.installed()) == {"torch", "on-arm"}
    assert set(sync_mac(project)) == {"torch", "on-mac"}


def test_a_requirement_about_pypy_is_as_under_plain_uv(project, index):
    for version in ("1.0", "2.0"):
        index.wheel("six", version)
    index.wheel("kernels", "1.0", tag=f"{PYTHON_TAG}-{PYTHON_TAG}-manylinux_2_28_aarch64")
    on_pypy = "platform_python_implementation == 'PyPy'"
    index.wheel("server", "1.0", ["kernels", f"six<2; {on_pypy}", f"six>=2; {on_pypy.replace('==', '!=')}"])
    project.manifest()
    project.pyproject("server")
    project.run("lock")
    spark = Machine(project, "gb10")
    spark.uv("sync", "--locked")
    assert spark.installed() == {"server": "1.0", "kernels": "1.0", "six": "2.0"}


def test_a_laptop_gets_frameworks_only_for_pythons_that_have_wheels(project, index):
    for version in ("1.0", "2.0"):
        index.wheel("six", version)
    needs = [f"six<2; python_version <= '{PYTHON_VERSION}'", f"six>=2; python_version > '{PYTHON_VERSION}'"]
    for system in ("manylinux_2_28_x86_64", "macosx_11_0_arm64"):
        index.wheel("torch", "2.9.0", needs, tag=f"{PYTHON_TAG}-{PYTHON_TAG}-{system}")
    project.manifest("torch", hardware="h100")
    project.run("lock")
    for_laptops = project.toml("pyproject.toml")["dependency-groups"]["gpu-stack"][1]
    assert for_laptops.endswith(f"'arm64' and python_version <= '{PYTHON_VERSION}'")
    assert sync_mac(project) == {"torch": "2.9.0", "six": "1.0"}


def test_a_framework_is_not_added_where_one_of_its_dependencies_has_no_wheel(project, index):
    for tag in (ARM, X86, MAC):
        index.wheel("decoder", "1.0", tag=tag)
    index.wheel("player", "1.0", ["decoder"])
    project.manifest("player")
    project.run("lock")
    assert set(sync_mac(project)) == {"player", "decoder"}
    windows = project.uv("sync", "--dry-run", "--python-platform", "windows")
    assert "player" not in windows.stderr
    locked = project.snapshot()
    project.run("lock", "--no-uv")
    project.run("lock")
    assert project.snapshot() == locked


def test_the_users_environments_and_sources_hold_off_the_targets(project, index):
    publish_onnxruntime(index)
    index.wheel("onnxruntime", "1.31.0").save(project.path / "wheels")
    project.manifest("onnxruntime")
    project.pyproject(
        "rembg",
        more="""
        [tool.uv]
        environments = ["sys_platform == 'linux'", "sys_platform == 'darwin'"]
        [tool.uv.sources]
        onnxruntime = { path = "wheels/onnxruntime-1.31.0-py3-none-any.whl", marker = "sys_platform == 'darwin'" }
        """,
    )
    original = project.read("pyproject.toml")
    project.run("lock")
    project.run("lock", "--check")
    assert "win32" not in project.read("pyproject.toml")
    assert sync_mac(project)["onnxruntime"] == "1.31.0"
    project.run("remove-config")
    assert project.read("pyproject.toml") == original


def test_uv_follows_the_lock_and_a_stop_between_two_writes_is_noticed(project, index):
    publish_onnxruntime(index)
    index.wheel("six", "1.0")
    project.manifest("onnxruntime")
    project.pyproject("six")
    project.run("lock")
    old = project.snapshot()
    index.wheel("six", "2.0")
    index.wheel("onnxruntime-gpu", "1.31.0", ["nvidia-cudnn-cu13"], tag=ARM)
    project.run("lock", "--upgrade")
    new = project.snapshot()

    for name in sorted(name for name in new if new[name] != old[name]):
        project.write(name, old[name])
        project.run("lock", "--check", status=1)
        project.write(name, new[name])

    index.wheel("six", "3.0")
    project.uv("lock", "--upgrade")
    assert "six" in project.run("lock", "--check", status=1).stderr
    project.run("lock")
    project.run("lock", "--check")
    project.uv("lock", "--check")


def test_exclude_newer_spares_vendor_files_that_have_no_date(project, index, pytorch):
    publish_torch(index, pytorch)
    index.wheel("filelock", "4.0", upload_time="2026-12-20T00:00:00Z")
    project.manifest("torch", exclude_newer="2026-12-01")
    project.run("lock")
    spark = Machine(project, "gb10")
    spark.uv("sync", "--upgrade")
    assert spark.installed() == {"torch": "2.9.0+cu130", "triton": "3.5.0", "filelock": "3.0"}


def test_only_the_manifests_default_index_is_written_and_never_its_password(project, index):
    index.wheel("six", "1.0")
    project.manifest()
    project.pyproject("six")
    project.run("lock")
    assert index.url not in project.read("pyproject.toml")

    index.server.login = ("me", "s3cret")
    project.manifest(more=f'[indexes]\npypi = "{index.url.replace("://", "://me:s3cret@")}"')
    (project.path / "uv.lock").unlink()
    result = project.run("lock", "--verbose", "--refresh")
    assert index.url in project.read("pyproject.toml")
    assert [name for name, content in project.snapshot().items() if b"s3cret" in content] == [
        "gpu-stack.toml"
    ]
    assert "s3cret" not in result.stderr


def test_no_gpu_package_runs_its_setup_py_for_another_platform(project, index, pytorch):
    publish_torch(index, pytorch)
    publish_causal_conv1d(index)
    log = project.home / "builds"
    project.manifest()
    project.pyproject("causal-conv1d")
    project.run("lock", env={"TEST_BUILD_LOG": str(log)})
    assert not log.exists()
    project.uv("lock", "--check")
    assert "gpustack sync" in Machine(project, "gb10").uv("sync", status=1).stderr


def test_a_virtual_workspace_root_with_conflicting_groups(project, index):
    for version in ("1.0", "2.0"):
        index.wheel("six", version)
    for tag in EVERY_PLATFORM:
        index.wheel("torch", "2.9.0", tag=tag)
    project.manifest("torch", hardware="h100")
    project.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["app"]\n')
    project.write(
        "app/pyproject.toml",
        f"""
        [project]
        name = "app"
        version = "1"
        requires-python = ">={PYTHON_VERSION}"
        [dependency-groups]
        old = ["six<2"]
        new = ["six>=2"]
        [tool.uv]
        conflicts = [[{{ group = "old" }}, {{ group = "new" }}]]
        """,
    )
    project.run("lock")
    project.run("lock", "--check")
    server = Machine(project, "x86")
    server.uv("sync")
    assert server.installed() == {"torch": "2.9.0"}


def test_a_missing_python_changes_no_file_and_names_the_cure(project):
    project.manifest(python="3.19")
    project.write("pyproject.toml", '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.19"\n')
    before = project.snapshot()
    assert "uv python install" in project.run("lock", status=2).stderr
    assert project.snapshot() == before
    project.run("lock", "--no-uv")
    project.run("lock", "--check", "--no-uv")


def test_an_older_uv_is_refused_by_name(project):
    project.manifest()
    project.pyproject()
    old = project.write("old-uv", "#!/bin/sh\necho uv 0.9.5\n")
    old.chmod(0o755)
    assert "uv 0.9.5" in project.run("lock", status=2, env={"GPU_STACK_UV": str(old)}).stderr


def test_a_default_group_that_the_user_adds_leaves_dev_in_being(project, index):
    publish(index, {"lib 1": {}})
    project.pyproject(more="[dependency-groups]\ndocs = []\n")
    project.manifest("lib")
    project.run("lock")
    text = project.read("pyproject.toml")
    project.write("pyproject.toml", text.replace("default-groups = [", 'default-groups = [\n    "docs",'))
    project.run("lock")
    project.assert_settled()
    project.run("remove-config")
    project.uv("lock")
