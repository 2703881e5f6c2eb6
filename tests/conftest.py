"""Fixtures that run the real gpustack and the real uv against indexes on loopback."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.differential import Differential
from support.fake_driver import FakeDriver
from support.index import Index
from support.paths import SHARED
from support.project import Project
from support.pytorch import PyTorchIndex
from support.server import Server


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--update-scenarios", action="store_true", help="rewrite the expectations in tests/scenarios"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "covers: the options of uv that a case in tests/uv_settings proves")


@pytest.fixture
def servers() -> list[Server]:
    """All that `new_server` has started."""
    return []


@pytest.fixture
def new_server(servers: list[Server]) -> Iterator[Callable[..., Server]]:
    """Starts servers, each an origin of its own, that stop with the test."""

    def start(certificate: Path | None = None) -> Server:
        servers.append(Server(certificate))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def index(new_server: Callable[..., Server]) -> Index:
    """An empty stand-in for PyPI, which is the default index of `project`."""
    return Index(new_server())


@pytest.fixture
def project(tmp_path: Path, index: Index) -> Project:
    """An empty folder, with a home and caches of its own, that reaches only loopback."""
    return Project(tmp_path, index.url)


@pytest.fixture
def both(project: Project, servers: list[Server], tmp_path_factory: pytest.TempPathFactory) -> Differential:
    """Gives `project` to plain uv and to gpustack, and compares them."""
    return Differential(project, servers, tmp_path_factory.mktemp("copies"))


@pytest.fixture
def certificate(project: Project) -> Path:
    """trusted/own.crt in the home folder. It signs itself, and key.pem there holds it with its key."""
    (project.home / "trusted").mkdir()
    certificate, key = project.home / "trusted/own.crt", project.home / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    project.execute("openssl", *request.split(), "-keyout", key, "-out", certificate)
    key.write_text(certificate.read_text() + key.read_text())
    return certificate


@pytest.fixture
def pytorch(new_server: Callable[..., Server], project: Project) -> PyTorchIndex:
    """An empty stand-in for the PyTorch index, which `project` uses."""
    stand_in = PyTorchIndex(new_server())
    project.env["GPU_STACK_PYTORCH_URL"] = stand_in.url
    return stand_in


@pytest.fixture
def real_project(tmp_path: Path) -> Project:
    """As `project`, but on real PyPI and the user's uv cache. For tests marked `network`."""
    return Project(tmp_path, None)


@pytest.fixture
def shared() -> Path:
    """The folder of recorded data beside the checkout. The test is skipped without it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the recorded data in ../shared/data, which a clone lacks")
    return SHARED


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory: pytest.TempPathFactory) -> FakeDriver:
    """`fake_driver("h100")` gives the variables under which a command meets that GPU."""
    return FakeDriver(tmp_path_factory.mktemp("fake-driver"))
