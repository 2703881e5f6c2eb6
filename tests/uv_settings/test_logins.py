"""gpustack finds the login that uv finds, and sends no other. Each password says where it was kept."""

import pytest

from support.differential import configure, covers
from support.index import Index
from support.logins import basic, certificate_for, keyring, with_login
from support.packages import wheel
from support.server import Response

APP = {"app": "1.0"}
VARIABLES = ("UV_INDEX_<NAME>_USERNAME", "UV_INDEX_<NAME>_PASSWORD")
USER = "UV_INDEX_OUR_TEAM_USERNAME=me"
PASSWORD = "UV_INDEX_OUR_TEAM_PASSWORD=variable"
KEYRING = 'keyring-provider = "subprocess"'
NETRC = "machine 127.0.0.1 login me password netrc"
STORE = "$origin --username me --password store"


def want(server, authorization, status=401):
    refusal = Response(b"", status)
    server.routes.insert(0, lambda r: None if r.headers.get("authorization") == authorization else refusal)


@pytest.fixture
def private(new_server):
    index = Index(new_server())
    index.wheel("app", "1.0")
    return index


@pytest.fixture
def compare(both, project, private):
    """uv must send just the login, or list of logins, `sent`. By default the index `wants` the last."""

    def compare(
        sent,
        *settings,
        wants=...,
        locks=True,
        refusal=401,
        url_login=None,
        authenticate="auto",
        netrc=None,
        store=(),
        keyring_service=None,
    ):
        server = private.server
        sent = [sent] if isinstance(sent, str) else sent or []
        if wants := (sent and sent[-1]) if wants is ... else wants:
            want(server, basic(*wants.split(":", 1)), refusal)
        url = with_login(private.url, url_login) if url_login else private.url
        index = f'index = [{{ name = "our-team", url = "{url}", authenticate = "{authenticate}" }}]'
        configure(project, "\n".join([index, *settings]), "app", home=project.home)
        if netrc:
            with open(project.env.get("NETRC", project.home / ".netrc"), "w") as file:
                print(netrc, file=file)
        for entry in store:
            project.uv("auth", "login", *entry.replace("$origin", server.url).split())
        if keyring_service:
            service = keyring_service.format(url=private.url, host=f"127.0.0.1:{server.port}")
            keyring(project, service, "me", "keyring")
        logins = {(server.url, basic(*login.split(":", 1))) for login in sent}
        return both.lock(APP if locks else None, logins=logins)

    return compare


def case(name, sent, *settings, **options):
    return pytest.param(sent, settings, options, id=name)


def cases(*rows):
    return pytest.mark.parametrize(("sent", "settings", "options"), rows)


@covers(*VARIABLES)
@cases(
    case("url", "me@work:p/#?@: %é", url_login="me%40work:p%2F%23%3F%40%3A%20%25%C3%A9"),
    case("a token as the url's user", "token:", url_login="token"),
    case("variables", "me:p/#?@:%41", USER, "UV_INDEX_OUR_TEAM_PASSWORD=p/#?@:%41"),
    case("a token as the variable's user", "me:", USER),
    case("a password alone", ":variable", PASSWORD),
    case("to an open index too", "me:variable", USER, PASSWORD, wants=None),
    case("the url's user with variables", "me:variable", USER, PASSWORD, url_login="me"),
    case("two halves are not joined", "me:", PASSWORD, url_login="me", wants="me:variable", locks=False),
    # The pages get the one, and the files the other.
    case("url and variables", ["you:url", "me:variable"], USER, PASSWORD, url_login="you:url", wants=None),
    case("a wrong one is final", "me:url", url_login="me:url", netrc=NETRC, wants="me:netrc", locks=False),
)
def test_a_login_given_with_the_index(compare, sent, settings, options):
    compare(sent, *settings, **options)


@covers("NETRC")
@cases(
    case("after 401", "me:netrc", netrc=f"default login you password default\n{NETRC}"),
    case("after 403", "me:netrc", "NETRC=$home/other", netrc=NETRC, refusal=403),
    case("default after 404", "me:default", netrc="default login me password default", refusal=404),
    case("not unasked", None, netrc=f"{NETRC}\ndefault login you password default"),
    case("another machine", None, netrc="machine a.example login me password b", wants="me:b", locks=False),
    case("quoted", "me:a b", netrc='# ours\nmachine 127.0.0.1\n  login me\n  password "a b"'),
    case("the url's user", ["me:", "me:netrc"], url_login="me", netrc=NETRC),
    case("the variable's user", ["me:", "me:netrc"], USER, netrc=NETRC),
    case("another user", "you:", url_login="you", netrc=NETRC, wants="me:netrc", locks=False),
    case("before the store", "me:netrc", netrc=NETRC, store=[STORE]),
)
def test_netrc(compare, sent, settings, options):
    compare(sent, *settings, **options)


@covers("UV_CREDENTIALS_DIR")
@cases(
    case("password", "me:store", store=[STORE]),
    case("token", "__token__:store", "UV_CREDENTIALS_DIR=$home/logins", store=["$origin --token store"]),
    case("not unasked", None, store=[STORE]),
    case("the url's user", ["me:", "me:store"], url_login="me", store=["$origin -u you --password b", STORE]),
    case("the variable's user", ["me:", "me:store"], USER, "XDG_DATA_HOME=$home/data", store=[STORE]),
    case("another path", None, store=["$origin/sim -u me --password b"], wants="me:b", locks=False),
    case("before the keyring", ["me:", "me:store"], USER, KEYRING, store=[STORE], keyring_service="{host}"),
)
def test_uv_auth_login(compare, sent, settings, options):
    compare(sent, *settings, **options)


@covers("keyring-provider", "UV_KEYRING_PROVIDER")
@cases(
    case("setting", ["me:", "me:keyring"], KEYRING, url_login="me", keyring_service="{url}"),
    case("variable", ["me:", "me:keyring"], "UV_KEYRING_PROVIDER=subprocess", USER, keyring_service="{host}"),
    case("always", "me:keyring", KEYRING, authenticate="always", keyring_service="http://{host}"),
    case("no user", None, KEYRING, keyring_service="{host}", wants="me:keyring", locks=False),
    case("off by default", "me:", USER, keyring_service="{host}"),
    case("turned off", "me:", KEYRING, "UV_KEYRING_PROVIDER=disabled", USER, keyring_service="{host}"),
)
def test_keyring(compare, sent, settings, options):
    compare(sent, *settings, **options)


@covers("index.authenticate")
@cases(
    case("auto, with none", None, wants="me:unknown", locks=False),
    case("always, with netrc", "me:netrc", authenticate="always", netrc=NETRC, wants=None),
    case("always, with none", None, authenticate="always", locks=False),
    case("always, with a user alone", None, authenticate="always", url_login="me", locks=False),
    case("never, with none", None, authenticate="never"),
    case("never, with netrc", None, authenticate="never", netrc=NETRC, wants="me:netrc", locks=False),
    case("never, with variables", None, USER, PASSWORD, authenticate="never"),
    case("never, with the url's", "me:url", authenticate="never", url_login="me:url", wants=None),
)
def test_authenticate(compare, sent, settings, options):
    outcomes = compare(sent, *settings, **options)
    if options.get("authenticate") == "always":
        assert all("authorization" in r.headers for outcome in outcomes for _, r in outcome.requests)


def test_an_indexs_login_opens_other_files_of_its_origin_and_of_no_other(both, project, new_server):
    private = Index(new_server(), "/team/simple", "/elsewhere")
    private.wheel("app", "1.0")
    private.server.login = ("me", "url")
    near, far, other = wheel("near", "1.0"), wheel("far", "1.0"), new_server()
    direct = [
        f"near @ {private.server.serve(f'/{near.name}', near.content)}",
        f"far @ {other.serve(f'/{far.name}', far.content)}",
    ]
    configure(project, f"UV_INDEX={with_login(private.url, 'me:url')}", "app", *direct)
    both.lock({**APP, "near": "1.0", "far": "1.0"}, logins={(private.server.url, basic("me", "url"))})


@covers("HF_TOKEN", "UV_NO_HF_TOKEN")
@pytest.mark.parametrize(
    ("host", "settings", "sent"),
    [("huggingface.co", "", True), ("huggingface.co", "UV_NO_HF_TOKEN=1", False), ("hub.example", "", False)],
)
def test_a_hugging_face_token(both, project, new_server, host, settings, sent):
    # The proxy leads every host to the stand-in, whose certificate is the only one that is trusted.
    hub, proxy = new_server(certificate_for(project, f"DNS:{host}")), new_server()
    proxy.tunnels_to = hub
    file = wheel("app", "1.0")
    url = hub.serve(f"/team/model/resolve/main/{file.name}", file.content).replace(hub.url, f"https://{host}")
    want(hub, "Bearer made-up")
    configure(project, f"HF_TOKEN=made-up\nHTTPS_PROXY={proxy.url}\n{settings}", f"app @ {url}")
    both.lock(APP if sent else None, logins={(hub.url, "Bearer made-up")} if sent else set())


@covers("UV_S3_ENDPOINT_URL", "UV_GCS_ENDPOINT_URL", "UV_AZURE_ENDPOINT_URL")
@pytest.mark.parametrize("variable", ["UV_S3_ENDPOINT_URL", "UV_GCS_ENDPOINT_URL", "UV_AZURE_ENDPOINT_URL"])
def test_an_endpoint_that_wants_signed_requests_is_refused(project, private, variable):
    # uv is not run, as it would look for this machine's cloud credentials.
    project.manifest()
    configure(project, f"UV_INDEX={private.url}\n{variable}={private.server.url}", "app")
    private.server.fail("", 403)
    assert variable in project.run("lock", "--no-uv", status=2).stderr
    private.server.faults.clear()
    project.run("lock", "--no-uv")
