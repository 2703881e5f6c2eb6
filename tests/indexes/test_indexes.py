"""Pages, metadata and the cache, as indexes in the wild serve them."""

import json
import os
import random
import shutil

import pytest

from support.packages import metadata_text, sdist, source_tree, tarball_of, wheel, zip_of
from support.server import Response


def lock(project, *flags, **options):
    (project.path / "gpu-stack.lock").unlink(missing_ok=True)
    return project.run("lock", "--no-uv", *flags, **options)


@pytest.fixture
def app(project, index):
    """The wheel of a project that needs `app`, which needs `leaf`."""
    project.manifest("app")
    index.wheel("leaf", "1.0")
    return index.wheel("app", "1.0", ["leaf"])


BOTH = {"app": "1.0", "leaf": "1.0"}


def test_every_kind_of_index_gives_the_same_lock(project, index, app):
    index.sizes = False
    lock(project)
    expected = project.read("gpu-stack.lock")
    kinds = [
        (index, "html", True),
        (index, "sidecars", False),
        (index, "hashes", False),
        (index.server, "compresses", True),
    ]
    for owner, attribute, value in [
        *kinds,
        (index.server, "ranges", "no-suffix"),
        (index.server, "ranges", False),
    ]:
        setattr(owner, attribute, value)
        project.run("cache", "clean")
        lock(project)
        assert project.read("gpu-stack.lock") == expected, attribute


def test_a_page_is_used_while_fresh_then_revalidated(project, index, app):
    index.cache_control = "max-age=600"
    lock(project)
    index.wheel("leaf", "2.0")
    index.server.requests.clear()
    lock(project)
    assert not index.server.requests

    lock(project, "--refresh")
    statuses = {request.path: request.status for request in index.server.requests}
    assert statuses == {
        "/simple/app/": 304,
        "/simple/leaf/": 200,
        "/files/leaf-2.0-py3-none-any.whl.metadata": 200,
    }


def test_offline_uses_stale_pages_and_names_what_it_lacks(project, index, app):
    assert f"{index.url}/app/" in lock(project, "--offline", status=2).stderr
    assert not index.server.requests
    lock(project)
    index.server.requests.clear()
    lock(project, "--offline")
    assert project.versions() == BOTH
    assert not index.server.requests


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize(
    ("members", "first", "requests"), [(20, False, 1), (4000, False, 2), (4000, True, 3)]
)
def test_metadata_takes_few_ranges(project, index, members, first, requests, ranges):
    noise = random.Random(1)
    files = {f"app/module_{number}.py": noise.randbytes(5_000_000 // members) for number in range(members)}
    if first:
        files = {"app-1.0.dist-info/METADATA": b"", **files}
    big = index.wheel("app", "1.0", ["leaf"], members=files, tag="py3-none-manylinux_2_28_aarch64")
    index.wheel("leaf", "1.0")
    index.sidecars, index.server.ranges = False, ranges
    project.manifest()
    project.pyproject("app")
    lock(project)
    assert project.versions() == BOTH
    asked = [request for request in index.server.requests if request.path.endswith(big.name)]
    assert len(asked) <= requests
    assert not ranges or sum(request.bytes_sent for request in asked) < len(big.content) / 10


@pytest.mark.parametrize(
    "answer", [404, Response(b"Name: app\nVersion: 1.0\n"), Response(b"<form>Log in</form>")]
)
def test_a_bad_sidecar_falls_back_to_the_wheel(project, index, app, answer):
    index.server.fail(r"app-.*\.metadata", answer)
    lock(project)
    assert project.versions() == BOTH


def test_odd_files_and_broken_releases_are_passed_over(project, index, app):
    for name in [
        "app-2004d.tar.gz",
        "app-9.0-py3-none-any-cu13.whl",
        "app-9.0.egg",
        "app-9.whl",
        "other-9.0.zip",
    ]:
        odd = wheel("app", "9.0")
        odd.name = name
        index.add(odd)
    index.wheel("app", "4.0", ["leaf (>=oops"])
    index.wheel("app", "3.0", metadata=metadata_text("app", "7.0"))
    index.wheel("app", "2.0", metadata="")
    lock(project)
    assert project.versions() == BOTH


def test_links_are_relative_to_where_a_page_was_redirected(project, index, app):
    index.server.serve("/simple/app/", Response(b"", 301, {"Location": "../../moved/far/"}))
    index.server.serve("/moved/far/", f"<a href=../{app.name}>app</a>".encode())
    url = index.server.serve(f"/moved/{app.name}", app.content)
    lock(project)
    assert (project.packages()["app"]["url"], project.packages()["app"]["sha256"]) == (url, app.sha256)


@pytest.mark.parametrize("kind", ["folder", "page", "local simple index"])
def test_flat_and_local_indexes(project, index, kind):
    app = wheel("app", "1.0", ["leaf"])
    index.wheel("leaf", "1.0")
    app.save(project.path / "wheels/app")
    project.write("wheels/app/index.html", f'<a href="{app.name}">app</a>')
    index.server.serve(f"/flat/{app.name}", app.content)
    page = index.server.serve("/flat/links.html", f'<a href="{app.name}">app</a>'.encode())
    settings = {
        "folder": '[tool.uv]\nfind-links = ["wheels/app"]',
        "page": f'[[tool.uv.index]]\nname = "own"\nurl = "{page}"\nformat = "flat"',
        "local simple index": f'[[tool.uv.index]]\nname = "own"\nurl = "{project.path.as_uri()}/wheels"',
    }
    project.manifest()
    project.pyproject("app", more=settings[kind])
    lock(project)
    assert project.versions() == BOTH
    assert project.packages()["app"]["sha256"] == app.sha256


STATIC_PYPROJECT = '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["leaf"]\n'


@pytest.mark.parametrize(
    ("options", "builds"),
    [
        ({}, 0),
        ({"suffix": ".zip"}, 0),
        ({"static": False, "members": {"x" * 200 + "/PKG-INFO": "", "pyproject.toml": STATIC_PYPROJECT}}, 0),
        ({"static": False}, 1),
        ({"static": False, "suffix": ".zip"}, 1),
    ],
)
def test_an_sdist_is_built_only_if_it_must_be_and_only_once(project, index, options, builds):
    index.sdist("app", "1.0", ["leaf"], **options)
    index.wheel("leaf", "1.0")
    project.manifest("app")
    log = project.write("builds.log", "")
    for _ in range(2):
        lock(project, env={"TEST_BUILD_LOG": str(log)})
        assert project.versions() == BOTH
    assert len(log.read_text().splitlines()) == builds


@pytest.mark.parametrize(("size", "status"), [(100_000, 2), (20_000_000, 0)])
def test_only_a_large_sdist_is_left_unread_after_its_metadata(project, index, size, status):
    file = index.sdist("app", "1.0", ["leaf"], members={"data": random.Random(0).randbytes(size)})
    file.content = file.content[:-1000]
    index.wheel("leaf", "1.0")
    project.manifest()
    project.pyproject("app")
    errors = lock(project, status=status).stderr
    assert "cut short" in errors if status else project.versions() == BOTH


def test_metadata_at_the_end_of_a_large_sdist_is_found(project, index):
    file = index.sdist("app", "1.0")
    data = random.Random(0).randbytes(20_000_000)
    file.content = tarball_of({"app-1.0/data": data, "app-1.0/pyproject.toml": STATIC_PYPROJECT})
    index.wheel("leaf", "1.0")
    project.manifest("app")
    lock(project)
    assert project.versions() == BOTH


def test_a_failing_backend_is_an_error_with_its_output(project, index):
    index.wheel("app", "1.0")
    index.sdist("app", "2.0", static=False, members={"backend.py": "raise SystemExit('no compiler here')"})
    project.manifest("app")
    errors = lock(project, status=2).stderr
    assert "app-2.0.tar.gz" in errors
    assert "no compiler here" in errors


@pytest.mark.parametrize("kind", ["git", "folder", "archive", "zip", "wheel"])
def test_direct_sources(project, index, kind):
    index.wheel("leaf", "1.0")
    tree = {f"inner/{path}": content for path, content in source_tree("app", "1.0", ["leaf"]).items()}
    for path, content in tree.items():
        project.write(f"source/{path}", content)
    if kind == "git":
        for command in [
            "init -q -b main",
            "add .",
            "-c user.name=a -c user.email=a@example.com commit -qm one",
            "tag v1",
        ]:
            project.execute("git", "-C", "source", *command.split())
    packed = {f"top/{path}": content for path, content in tree.items()}
    built = wheel("app", "1.0", ["leaf"])
    sources = {
        "git": f'git = "{(project.path / "source").as_uri()}", tag = "v1", subdirectory = "inner"',
        "folder": 'path = "source/inner"',
        "archive": f'url = "{index.server.serve("/a.tar.gz", tarball_of(packed))}", subdirectory = "inner"',
        "zip": f'url = "{index.server.serve("/a.zip", zip_of(packed))}", subdirectory = "inner"',
        "wheel": f'url = "{index.server.serve("/" + built.name, built.content)}"',
    }
    project.manifest()
    project.pyproject("app", more=f"[tool.uv.sources]\napp = {{ {sources[kind]} }}")
    for flags in ([], ["--offline"]):
        lock(project, *flags)
        assert project.versions() == BOTH


def test_names_from_an_index_neither_escape_nor_steer_the_terminal(project, index, tmp_path):
    entry = {"filename": "../../../escaped-1.0-py3-none-any.whl", "url": "/files/x"}
    evil = index.add(sdist("app", "1.0", static=False, members={"../../../escaped": "x"}))
    listed = {"filename": evil.name, "url": f"/files/{evil.name}?\x1b[2J"}
    index.server.serve("/simple/app/", json.dumps({"files": [entry, listed]}).encode())
    project.manifest("app")
    (tmp_path / "a/b").mkdir(parents=True)
    result = lock(project, "--verbose", status=2, env={"TMPDIR": str(tmp_path / "a/b")})
    assert "\x1b" not in result.stderr
    assert not list(tmp_path.rglob("escaped*"))


def test_a_missing_folder_for_temporary_files_is_named(project, index, tmp_path):
    index.sdist("app", "1.0", static=False)
    project.manifest("app")
    result = lock(project, status=2, env={"TMPDIR": str(tmp_path / "gone")})
    assert f"TMPDIR={tmp_path}/gone: No such file or directory" in result.stderr


def test_the_systems_own_python_reads_an_sdist(project, index):
    """Debian 12's is older than tarfile's filters."""
    python = shutil.which("python3", path=os.defpath)
    if not python:
        pytest.skip("needs a python3 from the system's packages")
    index.wheel("dep", "1.0")
    index.sdist("app", "1.0", ["dep"], static=False)
    version = project.execute(
        python, "-c", "import platform; print(platform.python_version())"
    ).stdout.strip()
    project.manifest("app", python=version)
    lock(project, env={"PATH": os.defpath})
    assert project.versions() == {"app": "1.0", "dep": "1.0"}


def test_prune_keeps_built_wheels_and_clean_keeps_strangers(project, app):
    lock(project)
    built = wheel("made", "1.0").save(project.cache / "built-1/made-key")
    stranger = wheel("other", "1.0").save(project.cache / "data-1")
    assert project.run("cache", "dir").stdout == f"{project.cache}\n"
    assert project.run("cache", "prune", "--json").json()["files"] >= 4
    assert sorted(project.cache.rglob("*.whl")) == [built, stranger]
    project.run("cache", "clean")
    assert list(project.cache.iterdir()) == [stranger.parent]
    project.run("cache", "purge", status=2)
