"""`gpustack sync`, with the real uv, on simulated machines and the fake driver."""

import subprocess

from support.host import FOREIGN, HOST
from support.machines import Machine, built
from support.packages import ARM, X86
from support.paths import GPUSTACK, PYTHON_VERSION
from support.stand_in_stack import publish_causal_conv1d, publish_onnxruntime, publish_torch


def test_sync_locks_installs_and_then_does_nothing(project, index, pytorch):
    publish_torch(index, pytorch)
    index.wheel("rich", "14.0")
    project.manifest("torch")
    project.pyproject(more='[project.optional-dependencies]\npretty = ["rich"]')
    spark = Machine(project, "gb10")
    assert "gpustack lock" in spark.run("sync", "--target", "gb10", "--locked", status=1).stderr

    first = spark.run("sync", "--target", "gb10", "--extra", "pretty", "--json")
    assert "GPU was not tested" in first.stderr
    assert first.json()["installed"] == ["filelock 3.0", "rich 14.0", "torch 2.9.0+cu130", "triton 3.5.0"]
    files, requests = project.snapshot(), len(index.server.paths())
    again = spark.run("sync", "--target", "gb10", "--extra", "pretty", "--json").json()
    assert (again["installed"], again["removed"], again["check"]) == ([], [], None)
    assert (project.snapshot(), len(index.server.paths())) == (files, requests)
    assert spark.run("sync", "--target", "gb10", "--locked", "--json").json()["removed"] == ["rich 14.0"]

    index.wheel("filelock", "4.0")
    index.wheel("six", "1.0")
    spark.uv("add", "six")
    assert spark.run("sync", "--target", "gb10", "--json").json()["installed"] == []
    project.run("lock", "--check")


def test_the_remains_of_a_twin_are_repaired(project, index):
    publish_onnxruntime(index)
    project.manifest("onnxruntime")
    spark = Machine(project, "gb10")
    spark.run("sync", "--target", "gb10")
    for then in (["sync"], ["sync", "--inexact"]):
        spark.uv("pip", "install", "--no-config", "onnxruntime")
        spark.uv(*then)
        assert "repairing" in spark.run("sync", "--target", "gb10", "--inexact").stderr
        assert spark.build_of("onnxruntime") == "gpu build"
        assert "onnxruntime" not in spark.installed()


def test_a_cpu_build_of_the_same_version_is_replaced_and_the_right_one_is_not(project, index):
    index.wheel("torch", "2.9.0", tag=X86, members=built("torch", "the GPU build"))
    project.manifest("torch", hardware="h100")
    project.run("lock")
    server = Machine(project, "x86")
    server.uv("sync")
    assert server.run("sync", "--target", "h100", "--json").json()["installed"] == []

    cpu = index.wheel("torch", "2.9.0", tag="py3-none-any", members=built("torch", "cpu"))
    folder = cpu.save(project.home / "wheels").parent
    server.uv("pip", "install", "--no-config", "--reinstall", "--no-index", "-f", folder, "torch")
    server.uv("sync")
    assert server.build_of("torch") == "cpu"
    assert "is a CPU build" in server.run("sync", "--target", "h100").stderr
    assert server.build_of("torch") == "the GPU build"


def test_a_login_node_with_another_kernel_installs_the_named_stack(project, index, pytorch):
    publish_torch(index, pytorch)
    # gpustack sees the real kernel too, so the marker must be one that a real GH200 does not meet.
    project.write(
        "gpu-stack.toml",
        f"""
        python = "{PYTHON_VERSION}"
        frameworks = ["torch", "torchvision"]
        targets.spark = {{ hardware = "gb10" }}
        targets.cluster = {{ hardware = "gh200", cuda = "12.8", marker = "'another-kernel' in platform_release" }}
        """,
    )
    project.run("lock")
    files = project.snapshot()
    login = Machine(project, "gb10")
    login.run("sync", "--target", "cluster")
    assert [login.build_of("torch"), login.build_of("torchvision")] == ["cu128", "cu128"]
    assert login.run("sync", "--target", "cluster", "--json").json()["installed"] == []
    assert project.snapshot() == files


def test_a_target_with_another_cpu_is_refused(project, index, pytorch):
    publish_torch(index, pytorch)
    project.manifest("torch", "torchvision", hardware=FOREIGN.hopper)
    refusal = Machine(project, HOST.machine).run("sync", "--target", FOREIGN.hopper, status=1)
    assert f"on {FOREIGN.name}, and this is" in refusal.stderr


def test_the_gpu_picks_the_target_and_no_other_environment_is_touched(project, index, fake_driver):
    index.wheel("six", "1.0")
    index.wheel("precious", "1.0")
    project.manifest(hardware=[FOREIGN.hopper, HOST.hopper])
    project.pyproject("six")
    other = Machine(project, HOST.machine)
    other.uv("pip", "install", "precious")
    inherited = {"VIRTUAL_ENV": str(other.folder), "UV_PYTHON": str(other.folder / "bin/python")}

    assert "is no target" in project.run("sync", env=fake_driver(HOST.blackwell), status=1).stderr
    assert project.installed() == {}
    report = project.run("sync", "--json", env=fake_driver(HOST.hopper) | inherited).json()
    assert (report["target"], report["check"] is None) == (HOST.hopper, False)
    assert (project.installed(), other.installed()) == ({"six": "1.0"}, {"precious": "1.0"})
    project.run("sync", env=fake_driver("no-device"), status=1)
    project.run("sync", "--no-check", env=fake_driver("no-device"))


def test_a_vanished_nightly_says_how_to_move_on(project, pytorch):
    pytorch.publish("nightly/cu130", "torch", "2.17.0.dev20261201+cu130", tags=[ARM])
    project.manifest("torch", channel="nightly")
    project.run("lock")
    pytorch.server.fail(r"\.whl$", 403)
    project.uv("cache", "clean")
    result = Machine(project, "gb10").run("sync", "--target", "gb10", status=2)
    assert "nightlies are deleted" in result.stderr
    assert "--upgrade-package torch" in result.stderr


def test_many_nodes_sync_one_environment_at_once(project, index, pytorch):
    publish_torch(index, pytorch)
    project.manifest("torch")
    spark = Machine(project, "gb10")
    command = [GPUSTACK, "sync", "--target", "gb10"]
    nodes = [project.start(command, spark.env, stderr=subprocess.STDOUT) for _ in range(4)]
    outputs = [node.communicate()[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0] * 4, outputs
    assert sum("now has" in output for output in outputs) == 1


def test_the_gpu_extra_is_added_and_the_cpu_extra_is_obeyed(project, index, pytorch):
    publish_torch(index, pytorch)
    for tag in (ARM, X86):
        pytorch.variant("cpu").wheel("torch", "2.9.0+cpu", tag=tag, members=built("torch", "for the cpu"))
    project.manifest("torch")
    project.pyproject(
        "torch",
        more=f"""
        optional-dependencies = {{ cpu = ["torch"], gpu = ["torch"] }}
        [tool.uv]
        conflicts = [[{{ extra = "cpu" }}, {{ extra = "gpu" }}]]
        sources.torch = {{ index = "cpu", extra = "cpu" }}
        index = [{{ name = "cpu", url = "{pytorch.url}/cpu", explicit = true }}]
        """,
    )
    spark = Machine(project, "gb10")
    assert "adding --extra=gpu" in spark.run("sync", "--target", "gb10").stderr
    assert spark.build_of("torch") == "cu130"
    assert "without CUDA" in spark.run("sync", "--target", "gb10", "--extra", "cpu").stderr
    assert spark.build_of("torch") == "for the cpu"
    assert "adding" not in spark.run("sync", "--target", "gb10", "--extra", "gpu", "--locked").stderr
    assert spark.build_of("torch") == "cu130"
    assert "uv export" in project.run("export", "--extra", "cpu", status=2).stderr


def test_an_extra_that_is_left_out_is_refused_with_its_reason(project, index):
    index.wheel("decoder", "1.0", tag=X86)
    project.manifest()
    project.pyproject(more='optional-dependencies.video = ["decoder"]')
    assert "extra `video` is left out" in project.run("lock").stderr
    spark = Machine(project, "gb10")
    for flags in (["--extra", "video"], ["--all-extras"]):
        refusal = spark.run("sync", "--target", "gb10", *flags, status=1).stderr
        assert "decoder 1.0 has no wheel for Linux aarch64" in refusal
    spark.run("sync", "--target", "gb10", "--all-extras", "--no-extra", "video")


def test_a_recipe_is_built_only_for_the_extra_that_needs_it(project, index, pytorch):
    publish_torch(index, pytorch)
    publish_causal_conv1d(index)
    project.manifest()
    project.pyproject("torch", more='optional-dependencies.fast = ["causal-conv1d"]')
    spark = Machine(project, "gb10")
    spark.run("sync", "--target", "gb10", "--no-build")
    assert spark.build_of("torch") == "cu130"
    refusal = spark.run("sync", "--target", "gb10", "--no-build", "--extra", "fast", status=1).stderr
    assert "causal-conv1d" in refusal
