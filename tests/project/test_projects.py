"""Whole projects: groups, workspaces, sources and uv's settings. Each lock is checked by the real uv."""

import shutil
import time

import pytest

from support.host import HOST
from support.index import Index
from support.packages import source_tree, wheel
from support.paths import PYTHON_VERSION


def member(name, *dependencies, version='version = "1.0"', more=""):
    return f'[project]\nname = "{name}"\n{version}\ndependencies = {list(dependencies)}\n{more}'


def publish(index, *names, versions=("1.0",)):
    for name in names:
        for version in versions:
            index.wheel(name, version)


def lock(project, **options):
    project.run("lock", **options)
    project.uv("lock", "--check", **options)
    return project.versions()


def test_extras_and_groups_are_all_solved(project, index):
    publish(index, "main", "plots", "tests", "lint", "legacy", "mac-only")
    project.manifest()
    project.pyproject(
        "main",
        "mac-only; sys_platform == 'darwin'",
        more="""
        [project.optional-dependencies]
        Plot = ["plots"]
        all = ["demo[plot]"]
        [dependency-groups]
        test = ["tests"]
        dev = [{ include-group = "Test" }, "lint"]
        [tool.uv]
        dev-dependencies = ["legacy"]
        """,
    )
    assert set(lock(project)) == {"main", "plots", "tests", "lint", "legacy"}


def test_workspace_members_are_solved_but_not_listed(project, index):
    publish(index, "for-core", "for-tool", "left-out")
    index.wheel("plugin", "1.0", ["core>=2"])
    project.manifest()
    project.pyproject(
        "core",
        "plugin",
        more="""
        [tool.uv.workspace]
        members = ["packages/*"]
        exclude = ["packages/old"]
        [tool.uv.sources]
        core = { workspace = true }
        """,
    )
    project.write("packages/core/pyproject.toml", member("core", "for-core", version='version = "2.0"'))
    project.write("packages/tool/pyproject.toml", member("tool", "for-tool"))
    project.write("packages/old/pyproject.toml", member("old", "left-out"))
    assert set(lock(project)) == {"for-core", "for-tool", "plugin"}

    project.write("packages/tool/pyproject.toml", member("tool", "for-tool", "left-out"))
    project.run("lock", "--check", status=1)
    shutil.move(project.path / "gpu-stack.toml", project.path / "packages/tool")
    assert "move gpu-stack.toml" in project.run("--project", "packages/tool", "lock", status=2).stderr


def test_path_url_and_git_sources(project, index, new_server):
    publish(index, "via-path", "via-url", "via-git", "via-file")
    remote = wheel("remote", "3.0", ["via-url"])
    url = new_server().serve(f"/{remote.name}", remote.content)
    wheel("saved", "4.0", ["via-file"]).save(project.path / "wheels")
    project.write("../near/pyproject.toml", member("near", "via-path"))
    project.write("../repository/pyproject.toml", member("cloned", "via-git"))
    repository = project.path.parent / "repository"
    for command in (
        "init -q",
        "add .",
        "-c user.name=t -c user.email=t@example.org commit -qm one",
        "tag v1",
    ):
        project.execute("git", *command.split(), cwd=repository)
    project.manifest()
    project.pyproject(
        "near",
        "cloned",
        "saved",
        f"remote @ {url}",
        more=f"""
        [tool.uv.sources]
        near = {{ path = "../near", editable = true }}
        cloned = {{ git = "{repository.as_uri()}", tag = "v1" }}
        saved = {{ path = "wheels/saved-4.0-py3-none-any.whl" }}
        """,
    )
    assert {"via-path", "via-url", "via-git", "via-file"} < set(lock(project))
    packages = project.packages()
    assert {packages[name]["source"] for name in ("near", "cloned", "saved", "remote")} == {"direct"}
    assert (packages["near"]["url"], packages["remote"]["sha256"]) == ("../near", remote.sha256)
    exported = project.run("export").stdout
    assert 'directory = { path = "../near", editable = true }' in exported
    assert project.execute("git", "rev-parse", "HEAD", cwd=repository).stdout.strip() in exported


@pytest.mark.parametrize("no_build", ["0", "1"])
def test_dynamic_dependencies_come_from_the_backend(project, index, no_build):
    project.env["UV_NO_BUILD"] = no_build
    publish(index, "hidden")
    for name, content in source_tree("demo", "1.0", ["hidden"]).items():
        project.write(name, content)
    head = '[project]\nname = "demo"\ndynamic = ["version", "dependencies"]\n'
    project.write("pyproject.toml", head + project.read("pyproject.toml"))
    project.manifest()
    assert lock(project) == {"hidden": "1.0"}
    project.write("requirements.txt", "other\n")
    project.run("lock", "--check", status=1)


def test_constraints_overrides_exclusions_and_declared_metadata(project, index):
    publish(index, "capped", "forced", "scoped", "declared", versions=("1.0", "2.0"))
    index.wheel("app", "1.0", ["capped", "forced<2", "scoped<2", "unwanted", "unwanted-here"])
    index.wheel("wrong", "1.0", ["missing"])
    project.manifest()
    project.pyproject(
        "app",
        "wrong",
        more="""
        [tool.uv]
        constraint-dependencies = ["capped<2"]
        override-dependencies = ["forced>=2", { package = { name = "app" }, dependencies = ["scoped==2.0"] }]
        exclude-dependencies = ["unwanted", { package = { name = "app" }, dependencies = ["unwanted-here"] }]
        dependency-metadata = [{ name = "wrong", requires-dist = ["declared<2"] }]
        """,
    )
    expected = {"capped": "1.0", "forced": "2.0", "scoped": "2.0", "declared": "1.0"}
    assert lock(project) == {"app": "1.0", "wrong": "1.0", **expected}


def test_conflicting_extras_are_solved_apart(project, index):
    publish(index, "shared", versions=("1.0", "2.0"))
    project.manifest()
    project.pyproject(
        more="""
        [project.optional-dependencies]
        old = ["shared<2"]
        new = ["shared>=2"]
        [tool.uv]
        conflicts = [[{ extra = "old" }, { extra = "new" }]]
        """
    )
    assert lock(project) == {"shared": "1.0"}
    assert "uv export" in project.run("export", "--extra", "new", status=2).stderr


@pytest.mark.parametrize("text", ['"it\'s"', "'a\"b'", "'a\\b'", '"it\'s\\"', '\'a"""\\\''])
def test_a_marker_may_hold_quotes_and_backslashes(project, index, text):
    publish(index, "wanted", "unwanted")
    publish(index, "forked", versions=("1.0", "2.0"))
    holds, fails = f"platform_version != {text}", f"{text} in platform_version"
    project.manifest(hardware=HOST.hopper, marker=holds)
    project.pyproject(
        f"wanted ; {holds}",
        f"unwanted ; {fails}",
        f"forked<2 ; {holds}",
        f"forked>=2 ; platform_version == {text}",
    )
    assert lock(project) == {"wanted": "1.0", "forked": "1.0"}
    project.assert_settled()
    project.run("sync", "--no-check")
    assert project.installed() == {"wanted": "1.0", "forked": "1.0"}


def test_requirements_may_ask_about_a_targets_kernel(project, index):
    publish(index, "for-big-pages")
    project.manifest(more="[targets.spark]\n[targets.cluster]\nmarker = \"'64k' in platform_release\"\n")
    project.pyproject("for-big-pages; '64k' in platform_release")
    project.run("lock")
    project.run("lock", "--check")
    assert (project.versions("spark"), project.versions("cluster")) == ({}, {"for-big-pages": "1.0"})


@pytest.mark.parametrize(
    ("setting", "variables", "version"),
    [
        ("", {}, "3.0"),
        ('exclude-newer = "2020-06-01"', {}, "1.0"),
        ('exclude-newer = "2 weeks"', {}, "2.0"),
        ('exclude-newer = "2020-06-01"\nexclude-newer-package = { Lib = false }', {}, "3.0"),
        ('exclude-newer = "2020-06-01"', {"UV_EXCLUDE_NEWER": "2022-01-01T00:00:00Z"}, "2.0"),
        ('prerelease = "allow"', {}, "4.0rc1"),
        ('find-links = ["wheels"]', {}, "5.0"),
    ],
)
def test_settings_choose_the_version_that_uv_does(project, index, setting, variables, version):
    today = time.strftime("%Y-%m-%dT00:00:00Z", time.gmtime())
    uploads = {"1.0": "2020-01-01T00:00:00Z", "2.0": "2021-01-01T00:00:00Z", "3.0": today, "4.0rc1": today}
    for number, uploaded in uploads.items():
        index.wheel("lib", number, upload_time=uploaded)
    wheel("lib", "5.0").save(project.path / "wheels")
    project.manifest()
    project.pyproject("lib", more=f"[tool.uv]\n{setting}\n")
    assert lock(project, env=variables) == {"lib": version}
    assert str(project.path) not in project.read("gpu-stack.lock")


def test_indexes_rank_as_for_uv(project, new_server):
    servers = {name: Index(new_server()) for name in ("variable", "project", "user", "system")}
    for count, (name, stand_in) in enumerate(servers.items(), 1):
        publish(stand_in, *list(servers)[:count], versions=(f"{count}.0",))
        table = f'[[index]]\nname = "{name}"\nurl = "{stand_in.url}"\n'
        places = {
            "project": "uv.toml",
            "user": "../home/.config/uv/uv.toml",
            "system": "../home/etc/uv/uv.toml",
        }
        if name in places:
            project.write(places[name], table)
    project.env["UV_INDEX"] = servers["variable"].url
    project.manifest()
    project.pyproject(*servers)
    assert lock(project) == {"variable": "1.0", "project": "2.0", "user": "3.0", "system": "4.0"}
    project.run("lock", "--upgrade", env={"UV_INDEX_STRATEGY": "unsafe-best-match"})
    assert set(project.versions().values()) == {"4.0"}


def test_credentials_are_used_and_never_written(project, index, new_server):
    private = Index(new_server())
    private.server.login = ("me", "p@ss:w/ord")
    index.server.login = ("you", "hunter2")
    publish(private, "secret", "public", versions=("2.0",))
    publish(index, "secret", "public")
    project.env |= {
        "UV_DEFAULT_INDEX": index.url.replace("://", "://you:hunter2@"),
        "UV_INDEX_OUR_TEAM_USERNAME": "me",
        "UV_INDEX_OUR_TEAM_PASSWORD": "p@ss:w/ord",
    }
    project.manifest()
    project.pyproject(
        "secret",
        "public",
        more=f"""
        [tool.uv]
        index = [{{ name = "our-team", url = "{private.url}", explicit = true }}]
        sources = {{ secret = {{ index = "our-team", marker = "sys_platform == 'linux'" }} }}
        """,
    )
    written = project.run("lock", "--verbose").stderr.encode() + b"".join(project.snapshot().values())
    assert project.versions() == {"secret": "2.0", "public": "1.0"}
    assert b"hunter2" not in written
    assert b"ss:w" not in written
    assert b"ss%3Aw" not in written


def test_a_proxy_index_is_asked_in_its_upstreams_place(project, index, new_server):
    mirror = Index(new_server())
    publish(mirror, "lib")
    project.write(
        "../home/.config/uv/uv.toml",
        f"""
        [[proxy-index]]
        name = "mirror"
        url = "{mirror.url}"
        artifact-base-url = "{mirror.server.url}/files/"
        proxy-for = "{index.url}"
        """,
    )
    project.manifest("lib")
    project.run("lock", "--no-uv")
    assert project.versions() == {"lib": "1.0"}
    assert not index.server.requests


def test_python_comes_from_the_pin_then_the_lock_then_uv(project):
    def python():
        project.run("lock", "--no-uv")
        return project.run("show", "--json").json()["targets"][0]["python"]

    project.manifest(python=None)
    project.write("pyproject.toml", member("demo", more='requires-python = ">=3.9"'))
    assert python() == PYTHON_VERSION
    project.write(".python-version", "# ours\r\n3.10\r\n".encode("utf-16"))
    assert python() == "3.10"
    (project.path / ".python-version").unlink()
    assert python() == "3.10"
    project.write(".python-version", "3.8")
    assert ".python-version gives Python 3.8" in project.run("lock", status=2).stderr


def test_a_missing_pyproject_lets_this_python_lock_a_newer_target(project, index):
    publish(index, "project")
    project.manifest("project", python="3.19")
    assert lock(project) == {"project": "1.0"}
    assert project.toml("pyproject.toml")["project"]["requires-python"] == f">={PYTHON_VERSION}"


def test_layout_and_the_projects_place_do_not_make_a_lock_stale(project, index):
    publish(index, "one", "two")
    project.manifest(cuda="13.0")
    project.pyproject("one", "two>=1")
    project.run("lock")
    project.manifest(hardware="DGX Spark", cuda=13, more="# a comment\n")
    text = project.read("pyproject.toml").replace('["one", "two>=1"]', '[\n"Two >= 1", "one"]')
    project.write("pyproject.toml", text.replace("\n", "\r\n").encode())
    moved = shutil.copytree(project.path, project.home / "elsewhere")
    project.run("lock", "--check", cwd=moved, env={"UV_DEFAULT_INDEX": index.url + "/mirror"})


def test_uv_lock_follows_the_projects_own_version(project):
    project.manifest()
    project.pyproject()
    project.run("lock")
    project.write("pyproject.toml", project.read("pyproject.toml").replace("0.1.0", "0.2.0"))
    assert "demo 0.2.0" in project.run("lock", "--check", status=1).stderr
    lock(project)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            '[dependency-groups]\na = [{ include-group = "a" }]',
            "pyproject.toml:7: dependency groups include each",
        ),
        (
            '[tool.uv.sources]\nlib = { index = "none" }',
            "pyproject.toml:7: `lib` is to come from index `none`",
        ),
        (
            '[tool.uv.sources]\nlib = { path = "gone" }',
            "pyproject.toml:7: `lib` is to come from gone, which does not",
        ),
        ('[tool.uv]\nexclude-newer = "last week"', "pyproject.toml:7: `last week` is not a date"),
        ('[tool.uv]\nconstraint-dependencies = ["a b"]', "pyproject.toml:7: "),
    ],
)
def test_bad_input_names_its_line_and_changes_nothing(project, more, message):
    project.manifest()
    project.pyproject("lib", more=more)
    before = project.snapshot()
    assert message in project.run("lock", status=2).stderr
    assert project.snapshot() == before


def test_the_digest_of_a_released_lock_still_holds(project, index):
    """The digest is that of format version 1. With another, every user's lock would be stale."""
    index.wheel("app", "1.0")
    project.write(
        "gpu-stack.toml",
        """
        hardware = "gb10"
        python = "3.12"
        frameworks = ["app"]
        allow-cpu = ["ort", "Paddle"]
        assume-fit = ["pytorch"]
        exclude-newer = 2026-12-01
        """,
    )
    project.write(
        "pyproject.toml",
        r"""
        [project]
        name = "demo"
        version = "1"
        [[tool.uv.index]]
        name = "other"
        url = "https://host.example/é\t\u007f"
        explicit = true
        """,
    )
    project.run("lock", "--no-uv")
    assert (
        project.toml("gpu-stack.lock")["inputs"]
        == "804cee0bce07545e5e23cbe94a7d44454be084c263133db6e44bfff05ae5c8af"
    )
