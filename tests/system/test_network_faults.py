"""A fault ends in the right lock, or in status 2 with the URL and the cause. It never changes a choice."""

import gzip
import re
import resource
import socket

import pytest

from support.index import Index
from support.packages import ARM, metadata_text, tarball_of
from support.server import Response

NEWEST = {"app": "2.0", "leaf": "1.0"}
LOGIN_PAGE = Response(
    b"<html><body><form><input type=password></form></body></html>", 200, {"Content-Type": "text/html"}
)
IMPATIENT = {"UV_HTTP_TIMEOUT": "1", "UV_HTTP_RETRIES": "0"}


def publish(index):
    """An older release is there to be fallen back on by mistake."""
    index.wheel("app", "1.0")
    index.wheel("leaf", "1.0")
    return index.wheel("app", "2.0", ["leaf"])


@pytest.fixture
def app(project, index):
    project.manifest("app")
    project.pyproject()
    return publish(index)


def assert_fails(project, *words, **options):
    before = project.snapshot()
    errors = project.run("lock", "--no-uv", status=2, **options).stderr
    assert all(word in errors for word in words), errors
    assert project.snapshot() == before
    return errors


@pytest.mark.parametrize("fault", ["reset", "truncate", 408, 429, 503])
def test_passing_faults_are_retried(project, index, app, fault):
    index.sidecars = False
    index.server.fail("/simple/app/", fault, times=1)
    index.server.fail(app.name, fault, times=1)
    project.run("lock", "--no-uv")
    assert project.versions() == NEWEST


def test_a_stalled_stream_resumes_where_it_stopped(project, index, app):
    index.hashes = False
    index.server.fail(app.name + "$", "stall-in-body", times=1)
    project.run("lock", "--no-uv", env={"UV_HTTP_TIMEOUT": "1"})
    assert project.packages()["app"]["sha256"] == app.sha256
    ranges = [
        request.headers.get("range") for request in index.server.requests if request.path.endswith(app.name)
    ]
    assert ranges == [None, f"bytes={len(app.content) // 2}-"]


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ("/simple/app/", "reset", "reset"),
        ("/simple/app/", "stall", "no data for 1 s"),
        # The words are libcurl's, and differ between its releases.
        ("/simple/app/", "truncate", "bytes (remaining|missing)"),
        ("/simple/app/", "cut", "cut short"),
        ("/simple/app/", 401, "401"),
        ("/simple/app/", 403, "403"),
        ("/simple/app/", 500, "500"),
        ("/simple/app/", LOGIN_PAGE, "login"),
        ("/simple/app/", Response(b"", 302, {"Location": "/simple/app/"}), "too many"),
        ("/simple/leaf/", 502, "502"),
        ("/files/app-2.0", 403, "403"),
        ("/files/app-2.0", 404, "404"),
        ("/files/app-2.0", "cut", "zip directory"),
        ("/files/app-2.0", LOGIN_PAGE, "not a wheel"),
    ],
)
def test_lasting_faults_are_errors_and_are_not_cached(project, index, app, path, fault, cause):
    index.server.fail(path, fault)
    errors = assert_fails(project, index.server.url + path, env=IMPATIENT)
    assert re.search(cause, errors), errors
    index.server.faults.clear()
    project.run("lock", "--no-uv")
    assert project.versions() == NEWEST


def test_a_failing_server_is_not_hidden_by_a_stale_page(project, index, app):
    project.run("lock", "--no-uv")
    (project.path / "gpu-stack.lock").unlink()
    index.server.fail("/simple/app/", 503)
    assert_fails(project, "503", "tried 2 times", env={"UV_HTTP_RETRIES": "1"})


def test_retry_after_is_obeyed_unless_it_is_endless(project, index, app):
    index.server.fail("/simple/app/", Response(b"", 429, {"Retry-After": "3600"}), times=1)
    assert_fails(project, "429", "3600 s")
    index.server.fail("/simple/app/", Response(b"", 429, {"Retry-After": "1"}), times=1)
    project.run("lock", "--no-uv")
    refused, retried = [request for request in index.server.requests if request.path == "/simple/app/"][1:]
    assert retried.time - refused.time >= 1


def test_a_login_page_is_never_hashed_as_a_wheel(project, index, app):
    index.hashes = False
    index.server.fail(app.name + "$", LOGIN_PAGE)
    assert_fails(project, index.url_of(app), "hash")


def test_an_sdist_with_the_wrong_hash_is_an_error(project, index, app):
    source = index.sdist("app", "3.0")
    index.server.fail(source.name, Response(tarball_of({"app-3.0/PKG-INFO": metadata_text("app", "3.0")})))
    assert_fails(project, index.url_of(source), "wrong hash")


def test_a_failing_vendor_index_is_not_done_without(project, index, pytorch):
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    index.wheel("cuda-toolkit", "13.0.2")
    project.manifest("torch", assume_fit=["torch"])
    project.pyproject()
    pytorch.server.fail("/torch/", 503)
    assert_fails(project, pytorch.url, "503", env=IMPATIENT)


def test_a_refused_connection_names_the_index(project, app):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/simple"
        assert_fails(project, url, "connect", env={**IMPATIENT, "UV_DEFAULT_INDEX": url})


@pytest.mark.parametrize("flat", [False, True])
def test_a_login_in_a_link_opens_that_file_and_is_not_kept(project, index, new_server, flat):
    store = Index(new_server())
    store.server.login = ("user", "s3cr3t")
    file = store.wheel("private", "1.0")
    link = store.url_of(file).replace("://", "://user:s3cr3t@")
    page = f'<a href="{link}" data-core-metadata="true">{file.name}</a>'.encode()
    url = index.server.serve(
        "/flat" if flat else "/simple/private/", Response(page, headers={"Cache-Control": "max-age=600"})
    )
    project.manifest("private")
    project.pyproject()
    errors = project.run("lock", "--no-uv", "-v", env={"UV_FIND_LINKS": url if flat else None}).stderr
    assert project.packages()["private"]["sha256"] == file.sha256
    assert {request.status for request in store.server.requests} == {200}
    written = [path.read_bytes() for path in project.cache.rglob("*") if path.is_file()]
    assert b"s3cr3t" not in b"".join([*written, *project.snapshot().values(), errors.encode()])


@pytest.mark.parametrize("way", ["url", "netrc", "variables"])
def test_credentials_reach_their_index_and_nothing_else(project, index, new_server, app, way):
    index.server.login = ("user", "s3cr3t/@")
    elsewhere = Index(new_server())
    elsewhere.add(app)
    index.server.fail(
        r"app-2.*metadata", Response(b"", 302, {"Location": elsewhere.url_of(app) + ".metadata"})
    )
    if way == "url":
        project.env["UV_DEFAULT_INDEX"] = index.url.replace("://", "://user:s3cr3t%2F%40@")
    elif way == "netrc":
        (project.home / ".netrc").write_text("machine 127.0.0.1 login user password s3cr3t/@\n")
    else:
        project.env |= {
            "UV_DEFAULT_INDEX": f"own={index.url}",
            "UV_INDEX_OWN_USERNAME": "user",
            "UV_INDEX_OWN_PASSWORD": "s3cr3t/@",
        }
    result = project.run("lock", "--no-uv", "--verbose")
    assert project.versions() == NEWEST
    assert [request.headers.get("authorization") for request in elsewhere.server.requests] == [None]
    written = [path.read_bytes() for path in project.cache.rglob("*") if path.is_file()]
    assert b"s3cr3t" not in b"".join([*written, *project.snapshot().values(), result.stderr.encode()])


def test_a_server_cannot_redirect_to_a_local_file(project, index, app):
    page = project.write("page.html", f'<a href="{index.url_of(app)}">app</a>')
    index.server.fail("/simple/app/", Response(b"", 302, {"Location": page.as_uri()}))
    assert_fails(project, "neither http nor https")


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_proxies(project, index, new_server, app, variable):
    behind = new_server()
    through = {"UV_DEFAULT_INDEX": behind.url + "/simple", variable: index.server.url}
    project.run("lock", "--no-uv", env={**through, "NO_PROXY": "127.0.0.1"}, status=1)
    behind.requests.clear()
    project.run("lock", "--no-uv", env=through)
    assert not behind.requests


@pytest.mark.parametrize(
    "damage", [lambda body: body[:-9], lambda body: body[:-8] + bytes(8), lambda body: b"{}"]
)
def test_a_compressed_page_that_is_damaged_is_an_error(project, index, app, damage):
    page = gzip.compress(b'{"meta": {"api-version": "1.1"}, "files": []}')
    index.server.fail("/simple/app/", Response(damage(page), 200, {"Content-Encoding": "gzip"}))
    assert "the answer is damaged or cut short" in project.run("lock", "--no-uv", status=2).stderr


@pytest.mark.parametrize("compresses", [False, True])
def test_large_pages_are_all_read_and_a_bad_one_is_named(project, index, compresses):
    index.server.compresses = compresses
    names = [f"part{number}" for number in range(6)]
    for name in names:
        for version in range(1, 301):
            index.wheel(name, str(version))
    project.manifest(*names)
    project.run("lock", "--no-uv")
    assert project.versions() == dict.fromkeys(names, "300")
    index.server.fail("/simple/part3/", Response(b'{"files": [' + b" " * 100_000))
    assert "simple/part3/: it is cut short" in project.run("lock", "--no-uv", status=2).stderr


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))


@pytest.mark.parametrize("what", ["page", "sidecar", "wheel", "sdist"])
def test_what_expands_past_a_limit_is_refused_in_little_memory(project, index, app, what):
    bomb = (
        Response(gzip.compress(b" " * 70_000_000, 1), 200, {"Content-Encoding": "gzip"})
        if what == "page"
        else None
    )
    huge = metadata_text("app", "3.0") + " " * 17_000_000
    if bomb:
        index.server.fail("/simple/app/", bomb)
    elif what == "sdist":
        index.sdist("app", "3.0", members={"PKG-INFO": huge})
    else:
        index.wheel("app", "3.0", metadata=huge)
        index.sidecars = what == "sidecar"
    # A sanitizer reserves terabytes of address space.
    assert_fails(
        project, index.server.url, "limit", preexec_fn=None if "ASAN_OPTIONS" in project.env else cap_memory
    )
