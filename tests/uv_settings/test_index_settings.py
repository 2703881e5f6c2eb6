"""Which index is asked for what, and what its answers mean."""

import hashlib

import pytest
from pytest import param

from support.differential import configure, covers, pins_of_gpustack, pins_of_uv, since_uv
from support.index import Index
from support.packages import wheel
from support.server import Response

HTML = {"Content-Type": "text/html"}
PUBLIC = {"app": "9", "leaf": "9"}
PRIVATE = {"app": "1", "leaf": "1"}


@pytest.fixture
def private(index, new_server):
    """It has release 1 of both packages, and the default index has release 9."""
    private = Index(new_server())
    for place, version in ((private, "1"), (index, "9")):
        place.wheel("app", version, ["leaf"])
        place.wheel("leaf", version)
    return private


def flat_page(*links):
    return Response("".join(f'<a href="{link}">file</a>' for link in links).encode(), headers=HTML)


@covers("index", "UV_INDEX", "extra-index-url", "UV_EXTRA_INDEX_URL", "index.explicit", "sources.index")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ('index = [{ url = "$private" }]', PRIVATE),
        ("UV_INDEX=$private", PRIVATE),
        ('extra-index-url = ["$private"]', PRIVATE),
        ("UV_EXTRA_INDEX_URL=$private", PRIVATE),
        ('UV_INDEX=first=$public\nindex = [{ url = "$private" }]', PUBLIC),
        ('UV_INDEX=own=$public/none\nindex = [{ name = "own", url = "$private" }]', PUBLIC),
        ('extra-index-url = ["$public"]\nindex = [{ url = "$private" }]', PRIVATE),
        ('index = [{ name = "own", url = "$private", explicit = true }]', PUBLIC),
        (
            'index = [{ name = "own", url = "$private", explicit = true }]\nsources.app.index = "own"',
            {"app": "1", "leaf": "9"},
        ),
        ('UV_INDEX=own\nindex = [{ name = "own", url = "$private", explicit = true }]', PRIVATE),
        (
            'UV_INDEX=own=$private\nindex = [{ name = "own", url = "$public" }]\nsources.app.index = "own"',
            PRIVATE,
        ),
        ('sources.app.index = "undeclared"', None),
    ],
)
def test_the_order_of_indexes(both, project, index, private, settings, versions):
    configure(project, settings, "app", private=private.url, public=index.url)
    both.lock(versions, same_pages=versions is not None)


@covers("index.default", "UV_DEFAULT_INDEX", "index-url", "UV_INDEX_URL")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ('index = [{ url = "$private", default = true }]', PRIVATE),
        ('index = [{ url = "$private", default = true }, { url = "$public" }]', PUBLIC),
        ('index-url = "$private"', PRIVATE),
        ('UV_INDEX_URL=$private\nindex-url = "$public"', PRIVATE),
        ('UV_DEFAULT_INDEX=$private\nindex = [{ url = "$public", default = true }]', PRIVATE),
        ("UV_DEFAULT_INDEX=$private\nUV_INDEX_URL=$public", PRIVATE),
    ],
)
def test_the_default_index(both, project, index, private, settings, versions):
    both.drop_default_index()
    configure(project, settings, "app", private=private.url, public=index.url)
    both.lock(versions)


@covers("index-strategy", "UV_INDEX_STRATEGY")
@pytest.mark.parametrize(
    "settings, requirement, versions",
    [
        ("", "app>1", None),
        ('index-strategy = "unsafe-first-match"', "app", PRIVATE),
        ("UV_INDEX_STRATEGY=unsafe-first-match", "app>1", {"app": "9", "leaf": "1"}),
        ('index-strategy = "unsafe-best-match"', "app", PUBLIC),
    ],
)
def test_index_strategies(both, project, private, settings, requirement, versions):
    configure(project, f'{settings}\nindex = [{{ url = "{private.url}" }}]', requirement)
    both.lock(versions)


@covers("index.ignore-error-codes")
@pytest.mark.parametrize(
    "status, strategy, ignored, versions",
    [
        (401, "first-index", None, None),
        (403, "first-index", None, None),
        (404, "first-index", None, PUBLIC),
        (403, "first-index", [403], PUBLIC),
        (401, "first-index", [403], None),
        (401, "unsafe-first-match", None, PUBLIC),
        (403, "unsafe-best-match", None, PUBLIC),
    ],
)
def test_a_first_index_that_refuses(both, project, private, status, strategy, ignored, versions):
    private.server.fail("", status)
    more = f", ignore-error-codes = {ignored}" if ignored else ""
    configure(project, f'index-strategy = "{strategy}"\nindex = [{{ url = "{private.url}"{more} }}]', "app")
    assert both.lock(versions).full.result.status == (0 if versions else 2)


@pytest.mark.parametrize("links", [[], ["app-1-py3-none-any-cu13.whl"], ["app-1.exe"]], ids=str)
def test_a_page_with_no_usable_file_keeps_a_public_namesake_out(both, project, index, new_server, links):
    private = new_server()
    private.serve("/simple/app/", flat_page(*links))
    index.sdist("app", "9", static=False)
    project.env["TEST_BUILD_LOG"] = str(project.home / "built")
    configure(project, f"UV_INDEX={private.url}/simple", "app")
    both.lock(None)
    assert not index.server.requests
    assert not any((copy.home / "built").exists() for copy in both.copies)


@covers("find-links", "UV_FIND_LINKS", "index.format", "no-index")
@pytest.mark.parametrize(
    "settings, versions",
    [
        ('find-links = ["wheels"]', {"app": "10", "leaf": "9"}),
        ("UV_FIND_LINKS=$flat/empty,$flat/links/", {"app": "11", "leaf": "9"}),
        ('find-links = ["$flat/links/?key=1"]', {"app": "11", "leaf": "9"}),
        ('find-links = ["$flat/empty"]', PUBLIC),
        ('index = [{ url = "$flat/links/", format = "flat" }]', {"app": "11", "leaf": "9"}),
        ('index = [{ url = "$flat/empty", format = "flat" }]', PUBLIC),
        ('index = [{ url = "wheels", format = "flat" }]', {"app": "10", "leaf": "1"}),
        ('no-index = true\nfind-links = ["wheels"]', {"app": "10", "leaf": "1"}),
        ("no-index = true", None),
    ],
)
def test_flat_indexes(both, project, private, settings, versions):
    wheel("app", "10", ["leaf"]).save(project.path / "wheels")
    wheel("leaf", "1").save(project.path / "wheels")
    linked = wheel("app", "11", ["leaf"])
    private.server.serve(f"/links/{linked.name}", linked.content)
    # The link is relative, so it counts on the trailing slash.
    private.server.serve("/links/", flat_page(linked.name))
    private.server.serve("/empty", Response(b"", headers=HTML))
    configure(project, settings, "app", flat=private.server.url)
    both.lock(versions)


def test_an_address_with_a_query(both, project, private):
    configure(project, f'index = [{{ url = "{private.url}?key=1" }}]', "app")
    assert f"{private.url}/app/?key=1" in both.lock(PRIVATE).uv.pages


@covers("index.exclude-newer", "index.exclude-newer-package")
@pytest.mark.parametrize(
    "everywhere, here, versions",
    [
        ("", 'exclude-newer = "2026-02-01"', PRIVATE),
        ('exclude-newer = "2026-02-01"', "exclude-newer = false", {"app": "2", "leaf": "2"}),
        param(
            "",
            'exclude-newer = "2026-02-01", exclude-newer-package = { leaf = false }',
            {"app": "1", "leaf": "2"},
            marks=since_uv("0.13", "index.exclude-newer-package"),
        ),
    ],
)
def test_an_index_with_a_date_of_its_own(both, project, private, everywhere, here, versions):
    private.wheel("app", "2", ["leaf"], upload_time="2026-03-01T00:00:00Z")
    private.wheel("leaf", "2", upload_time="2026-03-01T00:00:00Z")
    configure(project, f'{everywhere}\nindex = [{{ name = "own", url = "{private.url}", {here} }}]', "app")
    both.lock(versions)


@covers("proxy-index", "UV_PROXY_INDEX")
@since_uv("0.13.13", "proxy-index")
@pytest.mark.parametrize(
    "settings",
    [
        'proxy-index = [{ url = "$proxy/simple", artifact-base-url = "$proxy/files/", proxy-for = "up" }]',
        """
        UV_PROXY_INDEX=my-proxy=$proxy/simple
        UV_PROXY_INDEX_MY_PROXY_PROXY_FOR=$up/simple
        UV_PROXY_INDEX_MY_PROXY_ARTIFACT_BASE_URL=$proxy/files/
        """,
    ],
    ids=["setting", "variables"],
)
def test_a_proxy_index_is_asked_in_place_of_its_upstream(both, project, private, new_server, settings):
    up = new_server()
    upstream = 'index = [{ name = "up", url = "$up/simple", artifact-base-url = "$up/files/" }]'
    configure(project, f"{settings}\n{upstream}", "app", proxy=private.server.url, up=up.url)
    outcomes = both.lock(PRIVATE, {"app": f"{up.url}/simple"}, same_sources=False)
    assert outcomes.full.pins["app"].source == private.url
    assert not up.requests


@covers("index.cache-control")
@pytest.mark.parametrize(
    "sent, configured, version", [("no-cache", "max-age=600", "1"), ("max-age=600", "no-cache", "2")]
)
def test_cache_control_replaces_the_servers(both, project, private, sent, configured, version):
    private.cache_control = sent
    configure(project, f'index = [{{ url = "{private.url}", cache-control.api = "{configured}" }}]', "leaf")
    both.lock({"leaf": "1"})
    private.wheel("leaf", "2")
    both.forget_locks()
    both.lock({"leaf": version})


def test_a_no_store_page_is_not_stored(both, project, index):
    index.cache_control = "no-store"
    index.wheel("app", "1")
    configure(project, "", "app")
    both.lock({"app": "1"})
    both.forget_locks()
    both.lock(None, env={"UV_OFFLINE": "1"})


@pytest.mark.parametrize("status", [403, 404])
def test_a_file_is_streamed_when_a_range_is_refused(both, project, index, private, status):
    index.sidecars = False

    def refuse(request):
        # uv asks for the size first, and streams only if that is refused.
        return Response(b"", status) if request.method == "HEAD" or "range" in request.headers else None

    index.server.routes.insert(0, refuse)
    configure(project, "", "app")
    both.lock(PUBLIC)


@pytest.mark.parametrize("right", [True, False])
def test_a_pages_sha512_is_checked(both, project, index, right):
    file = index.sdist("app", "1")
    digest = hashlib.sha512(file.content if right else b"another file").hexdigest()
    index.server.serve("/simple/app/", flat_page(f"/files/{file.name}#sha512={digest}"))
    configure(project, "", "app")
    both.lock({"app": "1"} if right else None)


@pytest.mark.parametrize(
    "source, versions", [("", PUBLIC), ('sources.app.index = "own"', PUBLIC | {"app": "1"})]
)
@pytest.mark.parametrize("hider", ["uv.toml", "UV_NO_CONFIG"])
def test_a_hidden_tables_indexes_serve_only_its_sources(both, project, private, hider, source, versions):
    configure(project, f'index = [{{ name = "own", url = "{private.url}" }}]\n{source}', "app")
    if hider == "uv.toml":
        project.write(hider, "")
    else:
        project.env[hider] = "1"
    both.lock(versions)


def test_the_manifests_default_index_holds_beside_a_uv_toml(both, project, private):
    project.pyproject("app")
    project.write("uv.toml", "")
    project.manifest(more=f'[indexes]\npypi = "{private.url}"')
    assert "plain uv will not know" in project.run("lock").stderr
    assert pins_of_uv(project) == pins_of_gpustack(project)
    assert project.versions() == PRIVATE


def test_no_index_holds_for_a_source(both, project, private):
    wheel("app", "5").save(project.path / "wheels")
    settings = """
        no-index = true
        find-links = ["wheels"]
        index = [{ name = "own", url = "$private" }]
        sources.app.index = "own"
        """
    configure(project, settings, "app", private=private.url)
    both.lock(None)


def test_a_constraint_without_a_version_brings_no_source(both, project, private):
    settings = """
        constraint-dependencies = ["leaf"]
        index = [{ name = "own", url = "$private", explicit = true }]
        sources.leaf.index = "own"
        """
    configure(project, settings, "app", private=private.url)
    both.lock(PUBLIC)
