"""Private authorities, client certificates, and HTTPS through a proxy."""

import ssl

import pytest

from support.index import Index
from support.packages import ARM


@pytest.fixture
def secure(project, new_server, certificate):
    index = Index(new_server(project.home / "key.pem"))
    index.wheel("app", "1.0")
    project.manifest("app")
    project.pyproject()
    return index


def lock(project, secure, status=0, **variables):
    (project.path / "gpu-stack.lock").unlink(missing_ok=True)
    before = project.snapshot()
    environment = {"UV_DEFAULT_INDEX": secure.url} | {name: str(value) for name, value in variables.items()}
    errors = project.run("lock", "--no-uv", "--refresh", env=environment, status=status).stderr
    if status == 0:
        assert project.versions() == {"app": "1.0"}
    else:
        assert project.snapshot() == before
    return errors


def test_private_authorities(project, secure, certificate):
    errors = lock(project, secure, status=2)
    assert all(word in errors for word in (secure.url, "certificate", "SSL_CERT_FILE")), errors
    assert lock(project, secure, status=2, SSL_CERT_DIR=project.home / "absent") == errors
    assert not secure.server.requests
    lock(project, secure, SSL_CERT_FILE=certificate)
    lock(project, secure, SSL_CERT_DIR=certificate.parent)
    lock(project, secure, UV_INSECURE_HOST="127.0.0.1")


def test_a_client_certificate(project, secure, certificate):
    secure.server.tls.verify_mode = ssl.CERT_REQUIRED
    secure.server.tls.load_verify_locations(certificate)
    assert secure.url in lock(project, secure, status=2, SSL_CERT_FILE=certificate, UV_HTTP_RETRIES=0)
    lock(project, secure, SSL_CERT_FILE=certificate, SSL_CLIENT_CERT=project.home / "key.pem")


def test_a_tunnel_through_a_proxy(project, secure, certificate, new_server):
    proxy = new_server()
    proxy.tunnels_to = secure.server
    lock(project, secure, SSL_CERT_FILE=certificate, HTTPS_PROXY=proxy.url)
    assert set(proxy.paths()) == {f"127.0.0.1:{secure.server.port}"}


def test_a_bad_certificate_does_not_make_the_built_in_index_unreachable(project, index, secure, new_server):
    index.wheel("cuda-toolkit", "13.0.2")
    index.wheel("torch", "2.11.0", ["cuda-toolkit==13.0.2"], tag=ARM)
    project.manifest("torch")
    proxy = new_server()
    proxy.tunnels_to = secure.server
    del project.env["GPU_STACK_VENDOR_INDEXES"]
    errors = project.run("lock", "--no-uv", env={"HTTPS_PROXY": proxy.url}, status=2).stderr
    assert "certificate" in errors and "pytorch = false" in errors
