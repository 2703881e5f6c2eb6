import pytest

from support.vendors import Vendors


@pytest.fixture
def vendors(project, new_server):
    project.env["UV_HTTP_RETRIES"] = "0"
    return Vendors(project, new_server)


@pytest.fixture
def no_route(project, new_server):
    """The built-in addresses, behind a proxy on loopback that refuses connections."""
    closed = new_server()
    closed.stop()
    unset = [name for name in project.env if name.startswith("GPU_STACK_") and name.endswith("_URL")]
    return dict.fromkeys([*unset, "GPU_STACK_VENDOR_INDEXES"]) | {"HTTPS_PROXY": closed.url}
