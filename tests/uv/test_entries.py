"""gpustack's entries beside the user's, and what `lock` does when uv or other machines will not have them."""

import functools
import signal
import time

import pytest

from support.index import Index
from support.machines import Machine
from support.packages import ARM, X86
from support.paths import GPUSTACK, PYTHON_VERSION, UV
from support.stand_in_stack import publish_onnxruntime, publish_torch


def lock_twice(project):
    """The second run must change nothing."""
    result = project.run("lock")
    project.assert_settled()
    return result


def edit(project, old, new):
    text = project.read("pyproject.toml")
    assert old in text
    project.write("pyproject.toml", text.replace(old, new, 1))


@pytest.fixture
def dragging_uv(project):
    """A uv that also moves every machine to six 1.0 when it meets gpustack's entries."""
    script = f"""\
        #!/bin/sh
        case "$*" in *--no-build-package*) exec {UV} "$@" --upgrade-package six==1.0;; esac
        exec {UV} "$@"
    """
    path = project.home / "uv"
    path.write_text("\n".join(line.strip() for line in script.splitlines()))
    path.chmod(0o755)
    return {"GPU_STACK_UV": str(path)}


def test_a_change_to_other_machines_is_shown_and_written_only_when_allowed(project, index, dragging_uv):
    publish_onnxruntime(index)
    for version in ("1.0", "2.0"):
        index.wheel("six", version)
    project.manifest("onnxruntime")
    project.pyproject(more="[project.optional-dependencies]\nold = [\"six; sys_platform == 'darwin'\"]")
    project.uv("lock")
    before = project.snapshot()
    refusal = project.run("lock", env=dragging_uv, status=1).stderr
    assert "macOS arm64 and macOS x86_64: six 2.0 -> 1.0, with extra `old`" in refusal
    assert project.snapshot() == before
    assert not (project.path / ".gpu-stack").exists()
    assert "six 2.0 -> 1.0" in project.run("lock", "--allow-other-changes", env=dragging_uv).stderr
    project.run("lock", "--check")


def test_uvs_own_cause_is_given_when_plain_uv_cannot_lock_either(project, index):
    publish_onnxruntime(index)
    index.wheel("av", "16.0", requires_python=">=3.10")
    project.manifest("onnxruntime")
    project.pyproject("av>=16")
    edit(project, f">={PYTHON_VERSION}", ">=3.9")
    before = project.snapshot()
    assert "`requires-python` value (>=3.9)" in project.run("lock", status=1).stderr
    assert project.snapshot() == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_uvs_step_puts_the_files_back(project, index, stop):
    publish_onnxruntime(index)
    project.manifest("onnxruntime")
    project.pyproject("rembg")
    project.uv("lock")
    before = project.snapshot()
    slow, started = project.home / "uv", project.home / "started"
    slow.write_text(f'#!/bin/sh\ncase "$*" in *--no-build*) touch {started}; sleep 60;; esac\nexec {UV} "$@"')
    slow.chmod(0o755)
    # A shell's background jobs ignore SIGINT, and pass that on.
    heed = functools.partial(signal.signal, stop, signal.SIG_DFL)
    with project.start([GPUSTACK, "lock"], {"GPU_STACK_UV": str(slow)}, preexec_fn=heed) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert process.wait() == -stop
    assert project.snapshot() == before


def test_an_index_of_ours_that_the_user_names_stays(project, index, pytorch):
    publish_torch(index, pytorch)
    project.manifest()
    project.pyproject("torch")
    project.run("lock")
    edit(project, '["torch"]', '["torch", "torchvision"]')
    source = 'torchvision = [{ index = "pytorch-cu130", marker = "sys_platform == \'linux\'" }]'
    edit(project, "\ntorch = [", f"\n{source}\ntorch = [")
    lock_twice(project)
    project.run("remove-config")
    assert source in project.read("pyproject.toml")
    project.uv("lock")


@pytest.mark.parametrize("is_the_default", [False, True])
def test_a_vendor_index_may_share_a_name_or_an_address(project, index, pytorch, is_the_default):
    publish_torch(index, pytorch)
    vendor = index if is_the_default else Index(index.server, "/vendor", "/vendor")
    vendor.wheel("kernels", "1.0", ["torch"], tag=ARM)
    more = f'[indexes.pytorch-cu130]\nurl = "{vendor.url}"\npackages = ["kernels"]'
    project.manifest("torch", "kernels", more=more)
    lock_twice(project)
    spark = Machine(project, "gb10")
    spark.uv("sync")
    assert (spark.installed()["torch"], spark.installed()["kernels"]) == ("2.9.0+cu130", "1.0")


def test_a_version_that_only_a_vendor_has_comes_from_there_everywhere(project, index, pytorch):
    publish_torch(index, pytorch)
    project.manifest()
    project.pyproject("torch==2.9.0+cu130")
    assert "plain uv cannot lock" in lock_twice(project).stderr
    server = Machine(project, "x86")
    server.uv("sync")
    assert server.build_of("torch") == "cu130"


def test_the_users_files_under_our_folder_stay(project, index):
    publish_onnxruntime(index)
    project.manifest("onnxruntime")
    project.run("lock")
    mine = [".gpu-stack/gb10/onnxruntime/NOTES.md", ".gpu-stack/gb10/mine/pyproject.toml"]
    for name in mine:
        project.write(name, "# mine\n")
    project.run("lock", "--check")
    project.manifest("onnxruntime", hardware="h100")
    project.run("lock")
    project.run("remove-config")
    assert sorted(name for name in project.snapshot() if name.startswith(".gpu-stack")) == sorted(mine)


def test_sorting_the_users_constraints_leaves_the_lock_fresh(project, index):
    project.manifest()
    project.pyproject(more='[tool.uv]\nconstraint-dependencies = ["six<2", "idna >= 1"]')
    project.run("lock")
    edit(project, '"six<2", "idna >= 1"', '"idna>=1", "six<2"')
    project.run("lock", "--check")


def test_the_manifests_date_does_not_move_other_machines(project, index):
    index.wheel("six", "1.0")
    index.wheel("six", "2.0", upload_time="2026-12-20T00:00:00Z")
    project.manifest(exclude_newer="2026-12-01")
    project.pyproject("six")
    assert "for the targets alone" in lock_twice(project).stderr
    for name, version in (("gb10", "1.0"), ("x86", "2.0")):
        machine = Machine(project, name)
        machine.uv("sync")
        assert machine.installed() == {"six": version}


def test_gpu_only_minds_gpu_packages_alone(project, index):
    publish_onnxruntime(index)
    index.wheel("six", "1.0")
    for tag in (ARM, X86):
        index.wheel("torch", "2.9.0", tag=tag)
    project.manifest("onnxruntime")
    project.run("lock")
    project.uv("add", "--no-sync", "six", "rembg")
    project.run("lock", "--check", status=1)
    assert project.run("lock", "--check", "--gpu-only", "--json").json() == {"fresh": True, "reason": None}

    project.uv("add", "--no-sync", "torch")
    assert "torch 2.9.0" in project.run("lock", "--check", "--gpu-only", status=1).stderr
    project.uv("remove", "--no-sync", "torch")
    project.manifest("onnxruntime", cuda="12.8")
    assert "as the manifest describes" in project.run("lock", "--check", "--gpu-only", status=1).stderr
    project.manifest("onnxruntime")
    project.run("remove-config")
    project.uv("lock")
    assert "and uv.lock does not" in project.run("lock", "--check", "--gpu-only", status=1).stderr
    project.run("lock", "--gpu-only", status=2)


def test_thirty_targets_and_many_packages_lock(project, index):
    names = [f"a-package-with-a-long-name-{number}" for number in range(250)]
    for name in names:
        index.wheel(name, "1.0")
        index.wheel(name, "2.0", tag=X86)
    targets = "".join(
        f'targets.t{number} = {{ hardware = "gb10", marker = "\'site{number:02}\' in platform_release" }}\n'
        for number in range(30)
    )
    project.write("gpu-stack.toml", f'python = "{PYTHON_VERSION}"\n{targets}')
    project.pyproject(*names)
    project.run("lock")
    project.run("lock", "--check")
    assert set(project.versions("t29").values()) == {"1.0"}


def test_an_extra_whose_sdist_cannot_be_read_does_not_sink_the_lock(project, index):
    index.sdist("plugin", "1.0", static=False, members={"backend.py": "raise ImportError('no torch')"})
    project.manifest()
    project.pyproject(more='optional-dependencies.fast = ["plugin"]')
    assert "extra `fast` is left out, as a build backend failed" in project.run("lock", "--no-uv").stderr
    project.pyproject("plugin")
    assert "no torch" in project.run("lock", "--no-uv", status=2).stderr


def test_groups_for_pypi_and_for_rocm_beside_the_users_environments(project, index, pytorch):
    publish_torch(index, pytorch)
    pytorch.variant("rocm6.4").wheel("torch", "2.9.0+rocm6.4", tag=X86)
    project.manifest()
    project.pyproject(
        more=f"""
        [dependency-groups]
        pypi = ["torch"]
        rocm = ["torch; sys_platform == 'linux'"]
        [tool.uv]
        default-groups = ["pypi"]
        conflicts = [[{{ group = "pypi" }}, {{ group = "rocm" }}]]
        environments = ["sys_platform == 'linux'"]
        sources.torch = [{{ index = "pypi", group = "pypi" }}, {{ index = "rocm", group = "rocm" }}]
        index = [
            {{ name = "pypi", url = "{index.url}", explicit = true }},
            {{ name = "rocm", url = "{pytorch.url}/rocm6.4", explicit = true }},
        ]
        """
    )
    lock_twice(project)
    spark, server = Machine(project, "gb10"), Machine(project, "x86")
    spark.uv("sync")
    assert spark.build_of("torch") == "cu130"
    server.uv("sync", "--no-default-groups", "--group", "rocm")
    assert server.installed() == {"torch": "2.9.0+rocm6.4"}


def test_a_new_default_index_is_a_change_to_other_machines(project, index):
    mirror = Index(index.server, "/mirror", "/mirror")
    for each in (index, mirror):
        each.wheel("six", "1.0")
    project.pyproject("six")
    project.uv("lock")
    project.manifest(more=f'[indexes]\npypi = "{mirror.url}"')
    assert f"six 1.0 from {index.url} -> 1.0 from {mirror.url}" in project.run("lock", status=1).stderr
    project.run("lock", "--allow-other-changes")
    project.run("lock", "--upgrade")


def test_a_line_that_uv_adds_beside_a_narrowed_one_is_named(project, index):
    for version in ("1.0", "2.0", "3.0"):
        index.wheel("six", version)
    project.manifest(overrides=["six>=3"])
    project.pyproject("six==1.0")
    project.run("lock")
    project.uv("add", "--frozen", "six==2.0")
    assert "`six` is required twice" in project.run("lock", status=1).stderr


def test_extras_that_pass_on_to_a_members_cpu_and_gpu_extras(project, index, pytorch):
    publish_torch(index, pytorch)
    pytorch.publish("cpu", "torch", "2.9.0+cpu")
    conflicts = '[tool.uv]\nconflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]\n'
    project.manifest()
    project.pyproject(
        more='optional-dependencies = { cpu = ["part[cpu]"], gpu = ["part[gpu]"] }\n'
        f'{conflicts}workspace.members = ["part"]\nsources.part.workspace = true'
    )
    project.write(
        "part/pyproject.toml",
        '[project]\nname = "part"\nversion = "0"\n'
        'optional-dependencies = { cpu = ["torch"], gpu = ["torch"] }\n'
        f'{conflicts}sources.torch = {{ index = "cpu", extra = "cpu" }}\n'
        f'index = [{{ name = "cpu", url = "{pytorch.url}/cpu", explicit = true }}]',
    )
    lock_twice(project)
    spark = Machine(project, "gb10")
    for extra, version in (("cpu", "2.9.0+cpu"), ("gpu", "2.9.0+cu130")):
        spark.uv("sync", "--no-install-workspace", "--extra", extra)
        assert spark.installed()["torch"] == version


def test_a_targets_fork_does_not_cost_the_comparison_with_other_machines(project, index):
    index.wheel("decoder", "1.0", tag=X86)
    index.wheel("six", "1.0")
    publish_onnxruntime(index)
    project.manifest("onnxruntime")
    project.pyproject(
        more='optional-dependencies.video = ["decoder"]\n'
        "[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]"
    )
    project.run("lock")
    project.uv("add", "--frozen", "six")
    assert "plain uv cannot lock" not in lock_twice(project).stderr


def test_a_member_stands_in_for_a_root_that_is_no_project(project, index, pytorch):
    publish_torch(index, pytorch)
    project.manifest("torch")
    project.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["app"]\n')
    member = '[project]\nname = "app"\nversion = "1"\ndependencies = ["torchvision"]\n'
    project.write("app/pyproject.toml", member)
    lock_twice(project)
    project.uv("lock", "--upgrade")
    server = Machine(project, "x86")
    server.uv("sync")
    assert server.installed() == {"torch": "2.9.0", "torchvision": "0.24.0", "filelock": "3.0"}
    project.run("remove-config")
    assert project.read("app/pyproject.toml") == member
