"""uv's runs beside a first solve may save time, and must change nothing else."""

import shutil
import time

import pytest

from support.index import Index
from support.packages import wheel
from support.paths import UV
from support.releases import publish

WITHOUT_EARLY_RUNS = {"UV_CONCURRENT_DOWNLOADS": "1"}
FILES = ("pyproject.toml", "uv.lock", "gpu-stack.lock")
IS_A_TRIAL = 'grep -qs gpu-stack-trial "$UV_PROJECT/pyproject.toml"'

STACK = {
    "app 1": ["kernels", "common"],
    "common 1": {},
    "kernels 2": {"gpu": "90a", "requires": ["torch"]},
    "kernels 1": {"gpu": "120", "requires": ["torch", "helper"]},
    "helper 1": {},
    "torch 9.0.0": {"gpu": "120"},
}


def uv_runs(result):
    return [line for line in result.stderr.splitlines() if " lock --color=never" in line]


def assert_locks_alike(project, **options):
    """Gives the result of a first lock, having compared its files with those of one without early runs."""
    before = project.snapshot()
    result = project.run("lock", "--verbose", **options)
    early = [project.read(name) for name in FILES]
    for name in FILES:
        (project.path / name).unlink()
    for name, content in before.items():
        project.write(name, content)
    shutil.rmtree(project.env["UV_CACHE_DIR"])
    project.run("lock", env=WITHOUT_EARLY_RUNS)
    assert [project.read(name) for name in FILES] == early
    project.assert_settled()
    return result


def wrapped_uv(project, *lines):
    """The variable that names a uv which first runs these lines of shell."""
    uv = project.write("../uv", "\n".join(["#!/bin/sh", *lines, f'exec {UV} "$@"\n']))
    uv.chmod(0o755)
    return {"GPU_STACK_UV": str(uv)}


def asked_by_uv(index):
    return [
        request.path for request in index.server.requests if request.headers["user-agent"].startswith("uv")
    ]


def delay_for_gpustack(request):
    if request.headers["user-agent"].startswith("gpustack"):
        time.sleep(0.7)


def publish_witnessed_sdist(index, witness, requires=()):
    """Its backend adds a line to `witness` for each time that it is asked for metadata."""
    backend = f"""
import os
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    open({str(witness)!r}, "a").write("ran\\n")
    os.mkdir(folder + "/tool-1.dist-info")
    open(folder + "/tool-1.dist-info/METADATA", "w").write("Metadata-Version: 2.1\\nName: tool\\nVersion: 1\\n")
    return "tool-1.dist-info"
"""
    system = f"[build-system]\nrequires = {list(requires)}\nbuild-backend = 'own'\nbackend-path = ['.']"
    publish(index, {"tool 1": {"sdist": "dynamic", "files": {"pyproject.toml": system, "own.py": backend}}})


@pytest.mark.parametrize("has_uv_lock", [False, True])
def test_uvs_step_needs_no_index_even_for_releases_that_only_the_target_has(project, index, has_uv_lock):
    publish(index, STACK)
    project.pyproject("app")
    project.manifest()
    if has_uv_lock:
        project.uv("lock")
    runs = uv_runs(assert_locks_alike(project))
    assert project.versions()["kernels"] == "1"
    assert "--offline" in runs[-1]
    assert len(runs) == 1 + has_uv_lock


def test_a_workspace_and_a_source_beside_the_project_lock_alike(project, index):
    publish(index, STACK)
    for folder, name in (("parts/part", "part"), ("../near", "near")):
        project.write(
            f"{folder}/pyproject.toml", f'[project]\nname = "{name}"\nversion = "1"\ndependencies = ["app"]\n'
        )
    sources = """
        [tool.uv.workspace]
        members = ["parts/*"]
        [tool.uv.sources]
        part = { workspace = true }
        near = { path = "../near" }
        """
    project.pyproject("part", "near", more=sources)
    project.manifest()
    runs = uv_runs(assert_locks_alike(project))
    assert all("--offline" in run for run in runs)


def test_uv_asks_the_index_after_all_if_the_fetch_fails(project, index):
    publish(index, STACK)
    project.pyproject("app")
    project.manifest()
    runs = uv_runs(assert_locks_alike(project, env=wrapped_uv(project, f"{IS_A_TRIAL} && exit 1")))
    assert ["--offline" in run for run in runs] == [False]


def test_what_uv_makes_of_a_cache_that_lacks_a_release_does_not_count(project, index):
    publish(index, STACK)
    project.pyproject("app")
    project.manifest()
    lying = wrapped_uv(project, f'{IS_A_TRIAL} && touch "$UV_PROJECT/uv.lock" && exit 0')
    runs = uv_runs(assert_locks_alike(project, env=lying))
    assert "--offline" in runs[0]
    assert "--offline" not in runs[-1]


def test_a_backend_that_the_solve_does_not_need_is_not_started(project, index, tmp_path):
    witness = tmp_path / "ran"
    publish_witnessed_sdist(index, witness)
    publish(index, {"lib 1": {}})
    project.pyproject("tool ; sys_platform == 'win32'", "lib")
    project.manifest(overrides=["lib>=2"])
    # Our own solve waits here, while uv gets as far as it can.
    index.server.routes.insert(0, delay_for_gpustack)
    before = project.snapshot()
    project.run("lock", status=1)
    assert index.server.paths(r"tool-1\.tar\.gz")
    assert not witness.exists()
    assert project.snapshot() == before

    project.uv("lock")
    assert witness.exists()


def test_a_backend_that_the_solve_needs_runs_in_uvs_early_run(project, index, tmp_path):
    witness = tmp_path / "ran"
    publish_witnessed_sdist(index, witness)
    project.pyproject("tool")
    project.manifest()
    assert uv_runs(project.run("lock", "--verbose")) == []
    assert witness.read_text() == "ran\n" * 2
    project.assert_settled()


def test_only_the_manifests_index_is_asked(project, index):
    mirror = Index(index.server, "/mirror", "/mirror-files")
    publish(mirror, STACK)
    project.pyproject("app")
    project.manifest(more=f'[indexes]\npypi = "{mirror.url}"')
    # This uv's built-in index is the test's.
    uv = wrapped_uv(
        project,
        'export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$BUILT_IN}"',
        'grep -qs gpu-stack-default "$UV_PROJECT/pyproject.toml" && unset UV_DEFAULT_INDEX',
    )
    project.run("lock", env={**uv, "BUILT_IN": index.url})
    assert index.server.paths("^/simple/") == []


def test_settings_in_the_temporary_folder_are_not_read(project, index, tmp_path):
    publish(index, STACK)
    project.pyproject("app")
    project.manifest()
    stranger = project.write("../shared/uv.toml", f'[[index]]\nurl = "{index.server.url}/stranger"\n')
    project.run("lock", env={"TMPDIR": str(stranger.parent)})
    assert index.server.paths("stranger") == []
    assert [path.name for path in stranger.parent.glob("gpu-stack*")] == []


def test_a_run_with_the_manifests_frameworks_is_not_awaited(project, index):
    publish(index, {"lib 1": {}})
    project.manifest("lib")
    project.pyproject()
    stalling = wrapped_uv(project, f"{IS_A_TRIAL} && sleep 900")
    assert "uv.lock agrees" in project.run("lock", env=stalling, timeout=100).stderr


def test_a_local_index_outside_the_project_keeps_its_packages(project, index):
    file = wheel("secret", "1")
    project.write(f"../local/secret/{file.name}", file.content)
    project.write("../local/secret/index.html", f'<a href="{file.name}">{file.name}</a>')
    project.write("uv.toml", '[[index]]\nurl = "../local"\n')
    index.wheel("secret", "1")
    project.pyproject("secret")
    project.manifest()
    project.run("lock")
    assert index.server.paths("secret") == []
    project.assert_settled()


def test_a_package_of_an_explicit_index_is_not_fetched_by_its_bare_name(project, index):
    private = Index(index.server, "/private", "/private-files")
    publish(private, {name: release for name, release in STACK.items() if name.startswith("kernels")})
    publish(index, {name: release for name, release in STACK.items() if not name.startswith("kernels")})
    head = '[project]\nname = "near"\nversion = "1"\ndependencies = ["kernels"]\n'
    project.write("near/pyproject.toml", head + private.as_source_of("kernels"))
    project.pyproject("near", more='[tool.uv.sources]\nnear = { path = "near" }')
    project.manifest()
    project.run("lock")
    assert project.versions()["kernels"] == "1"
    assert "/simple/kernels/" not in asked_by_uv(index)


def test_the_projects_own_default_index_outranks_the_manifests(project, index):
    own = Index(index.server, "/own", "/own-files")
    for each in (index, own):
        each.wheel("lib", "1")
    project.pyproject("lib", more=f'[[tool.uv.index]]\nurl = "{own.url}"\ndefault = true')
    project.manifest(more=f'[indexes]\npypi = "{index.url}"')
    del project.env["UV_DEFAULT_INDEX"]
    assert_locks_alike(project)
    assert own.url in project.read("uv.lock")


def test_an_extra_that_is_left_out_does_not_get_what_uv_happens_to_have_cached(project, index):
    publish(
        index,
        {**STACK, "bad 1": {"gpu": "90a", "requires": ["torch"]}, "pkg 1 2": {}, "pkg 3": ["kernels>=2"]},
    )
    project.uv("pip", "compile", project.write("../old.in", "pkg==1"))
    project.pyproject("app", more='[project.optional-dependencies]\nx = ["bad", "pkg"]')
    project.manifest()
    index.server.routes.insert(0, delay_for_gpustack)
    project.run("lock")
    packages = project.toml("uv.lock")["package"]
    assert [package["version"] for package in packages if package["name"] == "pkg"] == ["2", "3"]


def test_a_build_requirement_that_is_an_sdist_does_not_hold_the_solve_up(project, index):
    index.sdist("maker", "1")
    publish_witnessed_sdist(index, project.home / "ran", requires=["maker"])
    project.pyproject("tool")
    project.manifest()
    index.server.routes.insert(0, delay_for_gpustack)
    project.run("lock", env={"UV_LOCK_TIMEOUT": "30"})
    assert project.versions() == {"tool": "1"}


@pytest.mark.parametrize(
    "setting",
    ['extra-build-variables.tool.PYTHONPATH = "."', 'extra-index-url = ["http://me:secret@{host}/none"]'],
)
def test_there_is_no_early_run_that_could_pass_the_gate_or_leave_a_login(project, index, setting):
    index.wheel("lib", "1")
    project.pyproject("lib", more="[tool.uv]\n" + setting.format(host=f"127.0.0.1:{index.server.port}"))
    project.manifest()
    assert ["--offline" in run for run in uv_runs(project.run("lock", "--verbose"))] == [False]


def test_the_projects_own_backend_runs_only_in_its_folder(project, index, tmp_path):
    publish(index, STACK)
    witness = tmp_path / "ran"
    backend = f"""
        import os
        def prepare_metadata_for_build_editable(folder, config_settings=None):
            open({str(witness)!r}, "a").write(os.getcwd() + "\\n")
            os.mkdir(folder + "/demo-7.dist-info")
            fields = ["Metadata-Version: 2.1", "Name: demo", "Version: 7", "Requires-Dist: app"]
            open(folder + "/demo-7.dist-info/METADATA", "w").write("\\n".join(fields))
            return "demo-7.dist-info"
        """
    project.write("own.py", backend)
    project.pyproject(
        "app", more="[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']"
    )
    project.write(
        "pyproject.toml", project.read("pyproject.toml").replace('version = "0.1.0"', 'dynamic = ["version"]')
    )
    project.manifest()
    runs = uv_runs(assert_locks_alike(project))
    assert ["--offline" in run for run in runs] == [False, True]
    assert set(witness.read_text().splitlines()) == {str(project.path)}
