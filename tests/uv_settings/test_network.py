"""Caches, proxies, certificates, patience and parallelism."""

import socket
import ssl
import threading
import time

import pytest

from support.differential import configure, covers
from support.index import Index

DIRECT, PROXIED = {"app": "1"}, {"app": "2"}


@pytest.fixture(autouse=True)
def app(project, index):
    index.wheel("app", "1")
    project.env["UV_TEST_NO_HTTP_RETRY_DELAY"] = "1"


@pytest.fixture
def keys(project, certificate):
    return project.home


@pytest.fixture
def secure(project, new_server, keys):
    """The default index, behind TLS."""
    index = Index(new_server(keys / "key.pem"))
    index.wheel("app", "1")
    project.env |= {"UV_DEFAULT_INDEX": index.url, "UV_HTTP_RETRIES": "0"}
    return index


@covers("offline", "UV_OFFLINE")
@pytest.mark.parametrize("settings", ["offline = true", "UV_OFFLINE=1"])
def test_offline_asks_nothing(both, project, index, settings):
    configure(project, settings, "app")
    both.lock(None)
    assert not index.server.requests


@covers("UV_OFFLINE", "no-cache", "UV_NO_CACHE")
@pytest.mark.parametrize(
    "freshness, settings, version",
    [
        ("no-cache", "UV_OFFLINE=1", "1"),
        ("max-age=600", "no-cache = true", "2"),
        ("max-age=600", "UV_NO_CACHE=1", "2"),
    ],
)
def test_whether_a_cached_page_is_used(both, project, index, freshness, settings, version):
    index.cache_control = freshness
    configure(project, "", "app")
    both.lock({"app": "1"})
    index.wheel("app", "2")
    both.forget_locks()
    for copy in both.copies:
        configure(copy, settings, "app")
    both.lock({"app": version})


@covers("http-proxy", "no-proxy", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ('http-proxy = "$proxy"', PROXIED),
        ("HTTP_PROXY=$proxy", PROXIED),
        ("all_proxy=$proxy", PROXIED),
        ("HTTP_PROXY=$proxy\nhttp_proxy=$other", PROXIED),
        ('HTTP_PROXY=$other\nhttp-proxy = "$proxy"', PROXIED),
        ("HTTP_PROXY=$proxy\nNO_PROXY=127.0.0.1", DIRECT),
        ('http-proxy = "$proxy"\nno-proxy = ["127.0.0.1"]', DIRECT),
        # The settings and the variables are two separate sets.
        ('NO_PROXY=127.0.0.1\nhttp-proxy = "$proxy"', PROXIED),
        ('HTTP_PROXY=$proxy\nno-proxy = ["127.0.0.1"]', PROXIED),
        ('HTTP_PROXY=$proxy\nhttps-proxy = "$other"', DIRECT),
    ],
)
def test_proxies(both, project, new_server, settings, versions):
    proxy = Index(new_server())
    proxy.wheel("app", "2")
    configure(project, settings, "app", proxy=proxy.server.url, other=new_server().url)
    both.lock(versions)


@covers("https-proxy", "HTTPS_PROXY")
@pytest.mark.parametrize("settings", ['https-proxy = "$proxy"', "HTTPS_PROXY=$proxy"])
def test_tunnels(both, project, new_server, keys, secure, settings):
    proxy, far = new_server(), Index(new_server(keys / "key.pem"))
    proxy.tunnels_to = far.server
    far.wheel("app", "2")
    configure(project, f"SSL_CERT_FILE={keys}/trusted/own.crt\n{settings}", "app", proxy=proxy.url)
    both.lock(PROXIED)


@covers("allow-insecure-host", "UV_INSECURE_HOST", "SSL_CERT_FILE", "SSL_CERT_DIR")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ("", None),
        ("SSL_CERT_FILE=$keys/trusted/own.crt", DIRECT),
        ("SSL_CERT_DIR=$keys/absent:$keys/trusted", DIRECT),
        ('allow-insecure-host = ["127.0.0.1"]', DIRECT),
        ('allow-insecure-host = ["127.0.0.1:443"]', None),
        ('allow-insecure-host = ["http://127.0.0.1"]', None),
        ("UV_INSECURE_HOST=other.example 127.0.0.1:$port", DIRECT),
        ("SSL_CERT_FILE=$keys/trusted/own.crt\nSSL_CLIENT_CERT=$keys/absent.pem", DIRECT),
    ],
)
def test_trust(both, project, keys, secure, settings, versions):
    configure(project, settings, "app", keys=keys, port=secure.server.port)
    both.lock(versions)


@covers("SSL_CLIENT_CERT")
def test_a_client_certificate(both, project, keys, secure):
    secure.server.tls.verify_mode = ssl.CERT_REQUIRED
    secure.server.tls.load_verify_locations(keys / "trusted/own.crt")
    configure(project, f"SSL_CERT_FILE={keys}/trusted/own.crt", "app")
    both.lock(None)
    both.lock(DIRECT, env={"SSL_CLIENT_CERT": str(keys / "key.pem")})


@covers("UV_HTTP_TIMEOUT", "UV_REQUEST_TIMEOUT", "HTTP_TIMEOUT")
@pytest.mark.parametrize("variable", ["UV_HTTP_TIMEOUT", "UV_REQUEST_TIMEOUT", "HTTP_TIMEOUT"])
def test_a_slow_answer_is_not_waited_for(both, project, index, variable):
    index.server.routes.insert(0, lambda request: index.server.stopping.wait(3) and None)
    configure(project, f"{variable}=1\nUV_HTTP_RETRIES=0", "app")
    both.lock(None)


@covers("UV_HTTP_CONNECT_TIMEOUT")
def test_a_slow_handshake_is_not_waited_for(both, project):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        project.env["UV_DEFAULT_INDEX"] = f"https://127.0.0.1:{mute.getsockname()[1]}/simple"
        configure(project, "UV_HTTP_CONNECT_TIMEOUT=1\nUV_HTTP_RETRIES=0", "app")
        start = time.monotonic()
        both.lock(None)
    # Any one of the three runs would take this long by default.
    assert time.monotonic() - start < 10


@covers("UV_HTTP_RETRIES")
@pytest.mark.parametrize(
    "status, settings, versions", [(501, "", DIRECT), (503, "UV_HTTP_RETRIES=0", None), (400, "", None)]
)
def test_retries(both, project, index, status, settings, versions):
    index.server.fail("/simple/", status, times=1)
    configure(project, settings, "app")
    both.lock(versions)


@covers("concurrent-downloads", "UV_CONCURRENT_DOWNLOADS")
@pytest.mark.parametrize("settings", ["concurrent-downloads = 1", "UV_CONCURRENT_DOWNLOADS=1"])
def test_one_download_at_a_time(both, project, index, settings):
    busy, overlaps = threading.Lock(), []

    def linger(request):
        if not busy.acquire(blocking=False):
            overlaps.append(request.headers["user-agent"])
            return
        time.sleep(0.02)
        busy.release()

    index.server.routes.insert(0, linger)
    index.wheel("b", "1")
    index.wheel("c", "1")
    configure(project, settings, "app", "b", "c")
    both.lock({"app": "1", "b": "1", "c": "1"})
    assert overlaps == []
