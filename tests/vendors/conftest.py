import pytest

from support.vendors import Vendors


@pytest.fixture
def vendors(project, new_server):
    project.env["UV_HTTP_RETRIES"] = "0"
    return Vendors(project, new_server)
