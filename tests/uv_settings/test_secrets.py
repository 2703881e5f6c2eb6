"""Each login has a marked value, which may show only in requests to the origin that it was given for."""

import base64
import functools
import gzip
import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from urllib.parse import quote, unquote_to_bytes

import pytest

from support.host import HOST
from support.index import Index
from support.logins import certificate_for, in_full, keyring, with_login
from support.packages import BACKEND, BUILD_SYSTEM, sdist, source_tree, wheel
from support.paths import ROOT
from support.pytorch import PyTorchIndex
from support.server import Response

# uv writes these. A mark may be in one only if plain uv puts it there too.
UVS_OWN = ("project/uv.lock", "project/.venv/", "uv-cache/")
TARGET = ("--target", HOST.hopper)


def marks_in(content):
    """Plain, percent-encoded or in base64, and inside archives too."""
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    elif content.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = b"\n".join(map(archive.read, archive.namelist()))
    content = unquote_to_bytes(content)
    runs = [run[skip:] for run in re.findall(rb"[A-Za-z0-9+/]{16,}", content) for skip in range(4)]
    decoded = [base64.b64decode(run + b"A" * (-len(run) % 4)) for run in runs]
    return [mark.decode() for mark in re.findall(rb"s3cr3t_(\w+?)_x", b"\n".join([content, *decoded]))]


marks_in_file = functools.lru_cache(1000)(marks_in)


class Scene:
    """A project that is given logins, and is searched for them after each command."""

    def __init__(self, project, index, new_server):
        self.project, self.root, self.env = project, project.path.parent, project.env
        self.default = index
        self.new_server = new_server
        self.servers = {"the default index": in_full(index.server)}
        self.owners = {}
        self.dependencies, self.frameworks, self.tools = [], [], []
        self.pyproject = self.user_settings = self.indexes = ""
        self.allowed = set()
        (self.root / "tmp").mkdir()
        self.env |= {"TMPDIR": str(self.root / "tmp"), "UV_HTTP_RETRIES": "0"}

    def server(self, name, certificate=None):
        self.servers[name] = in_full(self.new_server(certificate))
        return self.servers[name]

    def mark(self, name, server):
        self.owners[name] = server
        return f"s3cr3t_{name}_x"

    def password(self, name, server):
        """The server wants it from now on. Its end needs escaping in a URL."""
        server.login = ("me", self.mark(name, server) + "/@+")
        return server.login[1]

    def url(self, name, server, url):
        return with_login(url, "me:" + quote(self.password(name, server), safe=""))

    def variables(self, name, server, index_name):
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", index_name).upper()
        self.env |= {f"{prefix}_USERNAME": "me", f"{prefix}_PASSWORD": self.password(name, server)}

    def token(self, name, server, url):
        """The paths below `url` are refused without it."""
        query, path = "token=" + self.mark(name, server), url.removeprefix(server.url)

        def refuse(request):
            lacks = request.path.startswith(path) and query not in request.query
            return Response(b"no token", 403) if lacks else None

        server.routes.insert(0, refuse)
        return f"{url}?{query}"

    def index(self, name, certificate=None):
        """It alone has a dependency, and a tool that builds need."""
        index = Index(self.server(name, certificate))
        self.dependencies.append(index.wheel(name, "1.0").project)
        self.tools.append(index.wheel(f"{name}_tool", "1.0").project)
        return index

    def file(self, name):
        file, server = wheel(name, "1.0"), self.server(name)
        return server, server.serve(f"/{file.name}", file.content)

    def users_index(self, url, **keys):
        self.user_settings += table("index", url=url, **keys)

    def source(self, index, name, tools):
        """An sdist whose metadata only a build with these tools gives."""
        backend = "".join(f"import {tool.replace('-', '_')}\n" for tool in tools) + BACKEND
        members = {"pyproject.toml": BUILD_SYSTEM.replace("[]", json.dumps(tools)), "backend.py": backend}
        self.dependencies.append(index.sdist(name, "1.0", static=False, members=members).project)

    def write(self):
        self.project.pyproject(*self.dependencies, more=self.pyproject)
        self.project.manifest(*self.frameworks, hardware=HOST.hopper, more=f"[indexes]\n{self.indexes}")
        self.project.write("../home/.config/uv/uv.toml", self.user_settings)
        self.as_written = self.found()

    def allow_what_uv_keeps(self):
        """Plain uv installs the project, and then all that it left is removed."""
        self.project.uv("sync")
        self.allowed = {(uvs_place(path), mark) for path, marks in self.found().items() for mark in marks}
        self.project.execute("rm", "-rf", *UVS_OWN, cwd=self.root)
        self.assert_requests()
        for server in self.servers.values():
            server.requests.clear()

    def found(self):
        found = {}
        for folder, _, names in os.walk(self.root):
            for path in (self.root / folder / name for name in names):
                content = os.readlink(path).encode() if path.is_symlink() else path.read_bytes()
                name = str(path.relative_to(self.root))
                found[name] = marks_in_file(content) + marks_in_file(name.encode())
        return found

    def heard(self, server):
        return set(marks_in(repr(server.requests).encode()))

    def assert_requests(self):
        heard = [(mark, name) for name, server in self.servers.items() for mark in self.heard(server)]
        astray = [(mark, name) for mark, name in heard if self.owners[mark] is not self.servers[name]]
        assert not astray, "logins, and the other servers that got them"

    def assert_used(self):
        assert not [mark for mark, server in self.owners.items() if mark not in self.heard(server)]

    def run(self, *arguments, status=0, **options):
        result = self.project.run(*arguments, status=None, **options)
        output = result.stdout + result.stderr
        said = f"`gpustack {' '.join(map(str, arguments))}` gave {result.status}:\n{output}"
        assert not marks_in(output.encode()), said
        self.assert_requests()
        kept = [
            (mark, path)
            for path, marks in self.found().items()
            for mark in set(marks)
            if marks.count(mark) > self.as_written.get(path, []).count(mark)
            and not (uvs_place(path) and (uvs_place(path), mark) in self.allowed)
        ]
        assert not kept, said
        assert result.status in (status if isinstance(status, tuple) else (status,)), said
        return result


def uvs_place(path):
    return next((place for place in UVS_OWN if path.startswith(place)), None)


def table(header, /, **keys):
    return f"[[{header}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@pytest.fixture
def scene(project, index, new_server):
    return Scene(project, index, new_server)


KINDS = {}


def kind(give):
    KINDS[give.__name__] = lambda scene: give(scene, give.__name__)


@kind
def users_url(scene, name):
    index = scene.index(name)
    scene.users_index(scene.url(name, index.server, index.url))


@kind
def projects_url(scene, name):
    index = scene.index(name)
    scene.pyproject += table("tool.uv.index", name="own", url=scene.url(name, index.server, index.url))


@kind
def variables_url(scene, name):
    index = scene.index(name)
    scene.env["UV_INDEX"] = scene.url(name, index.server, index.url)


@kind
def variables(scene, name):
    index = scene.index(name)
    scene.users_index(index.url, name="our-team")
    scene.variables(name, index.server, "our-team")


@kind
def netrc(scene, name):
    # An entry holds for all ports of its host, so no other server has this host.
    index = scene.index(name)
    scene.users_index(index.url.replace("127.0.0.1", "localhost"))
    password = scene.password(name, index.server)
    (scene.project.home / ".netrc").write_text(f"machine localhost login me password {password}\n")


@kind
def store(scene, name):
    index = scene.index(name)
    scene.users_index(index.url)
    scene.project.uv("auth", "login", index.url, "-u", "me", "--password", scene.password(name, index.server))


@kind
def keyrings(scene, name):
    index = scene.index(name)
    scene.users_index(with_login(index.url, "me"))
    keyring(scene.project, f"127.0.0.1:{index.server.port}", "me", scene.password(name, index.server))
    scene.env["UV_KEYRING_PROVIDER"] = "subprocess"


@kind
def token_as_user(scene, name):
    server, url = scene.file(name)
    server.login = (scene.mark(name, server), "")
    scene.dependencies.append(f"{name} @ {with_login(url, server.login[0])}")


@kind
def index_token(scene, name):
    index = scene.index(name)
    scene.users_index(scene.token(name, index.server, index.url))


@kind
def proxy(scene, name):
    index = scene.index(name, certificate_for(scene.project, "IP:127.0.0.1"))
    scene.users_index(index.url)
    server = scene.server("the proxy")
    server.tunnels_to = index.server
    scene.env["HTTPS_PROXY"] = scene.url(name, server, server.url)


@kind
def direct_url(scene, name):
    scene.dependencies.append(f"{name} @ {scene.url(name, *scene.file(name))}")


@kind
def direct_token(scene, name):
    scene.dependencies.append(f"{name} @ {scene.token(name, *scene.file(name))}")


@kind
def expanded(scene, name):
    server, url = scene.file(name)
    scene.env["OUR_PASSWORD"] = quote(scene.password(name, server), safe="")
    scene.dependencies.append(f"{name} @ {with_login(url, 'me:${OUR_PASSWORD}')}")


@kind
def git(scene, name):
    packed = sdist(name, "1.0")
    copy = f"os.path.basename(shutil.copy('{packed.name}', folder))"
    packs = f"def build_sdist(folder, config_settings=None):\n    return {copy}\n"
    tree = {**source_tree(name, "1.0"), "backend.py": BACKEND + packs, packed.name: packed.content}
    for path, content in tree.items():
        scene.project.write(f"../repository/{path}", content)
    repository = scene.root / "repository"
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm one"):
        scene.project.execute("git", *command.split(), cwd=repository)

    def upload_pack(request):
        first = request.method == "GET"
        command = ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * first, repository]
        asked = request.headers.get(":body", "").encode()
        body = subprocess.run(command, input=asked, capture_output=True, env=scene.env).stdout
        headers = {"Content-Type": f"application/x-git-upload-pack-{'advertisement' if first else 'result'}"}
        return Response(b"001e# service=git-upload-pack\n0000" * first + body, headers=headers)

    server = scene.server(name)
    server.routes.append(upload_pack)
    scene.dependencies.append(f"{name} @ git+{scene.url(name, server, server.url + '/repository.git')}")


@kind
def manifests_pypi(scene, name):
    # Plain uv has no login for it, and takes the same package from the default index.
    index = Index(scene.server(name))
    scene.frameworks.append(scene.default.add(index.wheel(name, "1.0")).project)
    scene.indexes += f'pypi = "{scene.url(name, index.server, index.url)}"\n'


@kind
def manifests_pytorch(scene, name):
    pytorch = PyTorchIndex(scene.server(name))
    pytorch.publish("cu130", "torch", "2.9.1+cu130")
    scene.frameworks.append("torch")
    scene.indexes += f'pytorch = "{scene.url(name, pytorch.server, pytorch.url)}"\n'


def vendor(scene, name, key, with_password):
    index = Index(scene.server(name))
    scene.frameworks.append(index.wheel(name, "1.0").project)
    url = scene.url(name, index.server, index.url) if with_password else index.url
    scene.indexes += f'"{key}" = {{ url = "{url}", packages = ["{name}"] }}\n'
    return index


@kind
def manifests_vendor(scene, name):
    vendor(scene, name, "vendor", with_password=True)


@kind
def manifests_variables(scene, name):
    scene.variables(name, vendor(scene, name, "other-vendor", with_password=False).server, "other-vendor")


def test_the_search_knows_each_encoding():
    plain = b"s3cr3t_one_x"
    in_base64 = [base64.b64encode(b"me:"[:size] + plain + b"/@+") for size in (1, 2, 3)]
    archives = [wheel("a", "1", members={"a": plain}).content, sdist("a", "1", members={"a": plain}).content]
    for content in [plain, b"s3cr3t%5Fone%5Fx", *in_base64, *archives]:
        assert marks_in(content) == ["one"]


def test_every_command_with_every_login(scene, fake_driver):
    for give in KINDS.values():
        give(scene)
    scene.source(Index(scene.servers["users_url"]), "dynamic", scene.tools)
    scene.write()
    scene.allow_what_uv_keeps()
    scene.run("lock", "--dry-run", "--json")
    scene.run("lock", "--verbose", "--json")
    scene.assert_used()
    gpu = fake_driver(HOST.hopper)
    for command in [
        "lock",
        "lock --check -v --json",
        "show",
        "show --json",
        "why torch",
        "why direct-token --json -v",
        "export -v --format pylock.toml",
        "export -v -o requirements.txt",
        "inspect users-url -v",
        "inspect variables --json",
        "build -v --json",
        "build --dry-run",
        "bundle ../bundle -v --json",
        "sync --no-check -v --json",
        "run --print-env",
    ]:
        scene.run(*command.split(), env=gpu)
    installed = scene.project.installed()
    assert len(installed) == len(scene.dependencies + scene.frameworks)
    for flag in ("--verbose", "--json"):
        scene.run("check", "--quick", flag, env=gpu, status=(0, 1))
    shutil.rmtree(scene.project.path / ".venv")
    scene.run("sync", "--from", "../bundle", "--no-check", "-v", "--json", env=gpu)
    assert scene.project.installed() == installed

    pyproject = scene.project.read("pyproject.toml")
    scene.project.write("pyproject.toml", pyproject.replace('["users-url"', '["users-url>=2"'))
    scene.run("lock", "--check", "--json", status=1)
    scene.run("export", status=1)
    scene.run("lock", "-v", status=1)
    scene.run("remove-config", "-v")


@pytest.mark.parametrize("name", KINDS)
def test_a_login_whose_server_fails(scene, name):
    KINDS[name](scene)
    scene.write()
    scene.allow_what_uv_keeps()
    scene.run("lock", "-v")
    scene.assert_used()
    scene.run("bundle", "../bundle", "-v")
    server = scene.servers[name]
    scene.project.execute("rm", "-rf", "bundle", "uv-cache", "cache", cwd=scene.root)
    for fault in (401, 500, "refused"):
        server.faults.clear()
        scene.owners[name].stop() if fault == "refused" else server.fail("", fault)
        scene.run("bundle", "../bundle", "-v", status=2)
        scene.run("lock", "-U", "-v", status=2)
    scene.run("sync", *TARGET, "-v", status=2)


@pytest.mark.parametrize("give", [Scene.url, Scene.token])
def test_inspect_of_an_address(scene, give):
    server, url = scene.file("remote")
    url = give(scene, "remote", server, url)
    scene.write()
    for flag in ("--verbose", "--json", "--record"):
        scene.run("inspect", url, flag)
    scene.run("inspect", f"remote @ {url}", status=(0, 2))
    server.fail("", 500)
    scene.run("inspect", url, "--refresh", status=2)


@pytest.mark.parametrize("name", ["direct_url", "direct_token", "expanded", "git"])
def test_no_solution_with_a_direct_source(scene, name):
    KINDS[name](scene)
    scene.dependencies.append(scene.default.wheel("app", "1.0", [f"{name}>=2"]).project)
    scene.write()
    scene.run("lock", "-v", status=1)


@pytest.mark.parametrize("give", [Scene.url, Scene.token])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("gpu-stack.toml", '[indexes]\npypi = "URL" oops'),
        ("gpu-stack.toml", '[indexes]\nvendor = { url = "URL", packages = 3 }'),
        ("gpu-stack.toml", '[indexes]\nvendor = ["URL"]'),
        ("pyproject.toml", '[[tool.uv.index]]\nurl = "URL'),
        ("pyproject.toml", '[dependency-groups]\ndev = ["app @ URL ; oops"]'),
        ("pyproject.toml", '[tool.uv.sources]\napp = { url = "URL", git = "URL" }'),
        ("uv.toml", 'index = [{ url = "URL", explicit = maybe }]'),
        ("uv.toml", 'index = [{ url = "URL", authenticate = "maybe" }]'),
        ("../home/.config/uv/uv.toml", 'index-url = "URL" oops'),
    ],
)
def test_a_mistake_beside_a_login(scene, path, text, give):
    scene.dependencies.append(scene.default.wheel("app", "1.0").project)
    scene.write()
    url = give(scene, "beside", scene.server("beside"), scene.servers["beside"].url + "/simple")
    head = "" if path.endswith("uv.toml") else scene.project.read(path).removesuffix("[indexes]\n")
    scene.project.write(path, head + text.replace("URL", url) + "\n")
    scene.as_written = scene.found()
    scene.run("lock", "-v", status=2)


def place_url(scene, place, url):
    file = f"app @ {url.replace('/simple', '/files/app-1.0-py3-none-any.whl')}"
    scene.dependencies.append(file if place == "dependencies" else "app")
    scene.frameworks += [file] * (place == "frameworks")
    scene.env |= {place: url} if place.isupper() else {}
    scene.user_settings += table("index", url=url) * (place == "uv.toml")
    scene.indexes += f'{place} = "{url}"\n' * (place in ("pypi", "pytorch"))
    scene.indexes += f'vendor = {{ url = "{url}", packages = ["app"] }}\n' * (place == "vendor")
    scene.write()
    if place == "overrides":
        scene.project.manifest(hardware=HOST.hopper, overrides=[file])
        scene.as_written = scene.found()


@pytest.mark.parametrize("character", "/#?")
@pytest.mark.parametrize("place", ["UV_INDEX", "uv.toml", "pypi", "vendor", "dependencies"])
def test_a_password_that_is_not_escaped_is_refused(scene, place, character):
    # Read as a URL, the user's name is the host. The proxy would keep a request for it on loopback.
    scene.env["ALL_PROXY"] = scene.default.server.url
    server = scene.server("own")
    password = scene.mark("head", server) + character + scene.mark("tail", server)
    place_url(scene, place, with_login(server.url + "/simple", f"me:{password}"))
    assert "percent-encode" in scene.run("lock", "-v", status=2).stderr.lower()


@pytest.mark.parametrize(
    "variable, value",
    [("UV_INDEX", "http:/me:{}@127.0.0.1/simple"), ("ALL_PROXY", "http://me:{}@127.0.0.1:port")],
)
def test_a_mistyped_address_hides_its_password(project, variable, value):
    project.manifest("app")
    said = project.run("lock", "-v", env={variable: value.format("hunter2")}, status=2).stderr
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("place", "give"),
    [(place, give) for place in ("frameworks", "overrides") for give in (Scene.url, Scene.token)]
    + [(place, Scene.token) for place in ("pypi", "pytorch", "vendor")],
)
def test_a_login_that_would_be_copied_to_pyproject_is_refused(scene, place, give):
    index = Index(scene.server("own"))
    scene.default.add(index.wheel("app", "1.0"))
    place_url(scene, place, give(scene, "own", index.server, index.url))
    before = scene.project.snapshot()
    assert "gpu-stack.toml" in scene.run("lock", "-v", status=2).stderr
    assert scene.project.snapshot() == before


def test_each_name_of_a_secret_parameter(scene):
    server, url = scene.file("remote")
    names = ["access_token", "ApiKey", "sig", "X-Signature", "secret", "password", "auth", "X-Credential"]
    query = "&".join(f"{name}={scene.mark(name.replace('-', '_'), server)}" for name in names)
    scene.dependencies.append(f"remote @ {url}?revision=7&{query}")
    scene.write()
    scene.allow_what_uv_keeps()
    scene.run("lock", "-v")
    assert f"{url}?revision=7" in scene.project.read("gpu-stack.lock")
    server.requests.clear()
    scene.run("bundle", "../bundle", "-v")
    scene.assert_used()


def lock_and_install(scene):
    scene.write()
    scene.allow_what_uv_keeps()
    scene.run("lock", "-v")
    scene.run("bundle", "../bundle", "-v")
    scene.run("sync", *TARGET, "--no-check", "-v")
    scene.assert_used()
    # What gpustack wrote must not lead plain uv astray either. It may lack the manifest's login.
    scene.project.uv("lock", "--upgrade", "--refresh", status=None)
    scene.assert_requests()


@pytest.mark.parametrize("name", ["pytorch", "pypi", "pytorch-cu130"])
def test_the_users_index_has_the_name_of_a_built_in_one(scene, name):
    index = scene.index("users")
    scene.users_index(index.url, name=name)
    scene.variables("users", index.server, name)
    pytorch = PyTorchIndex(scene.server("PyTorch's index"))
    pytorch.publish("cu130", "torch", "2.9.1+cu130")
    scene.env["GPU_STACK_PYTORCH_URL"] = pytorch.url
    scene.frameworks.append("torch")
    scene.dependencies.append(scene.default.wheel("public", "1.0").project)
    lock_and_install(scene)


@pytest.mark.parametrize("login_of", ["user", "manifest"])
@pytest.mark.parametrize(
    ("place", "users", "manifests"),
    [
        ("project", "team", "team"),
        ("project", "Our.Team", "our-team"),
        ("user", "our_team", "our-team"),
        ("user, explicit", "team", "team"),
    ],
)
def test_the_manifests_index_has_the_name_of_the_users(scene, place, users, manifests, login_of):
    index = scene.index("users")
    if place == "project":
        scene.pyproject += table("tool.uv.index", name=users, url=index.url)
    else:
        scene.users_index(index.url, name=users, explicit="explicit" in place)
    if "explicit" in place:
        # No source can name it, but its login would hold for a file on its server.
        scene.dependencies = [f"users @ {index.url_of(index.projects['users'][0])}"]
    vendor(scene, "manifests", manifests, with_password=login_of == "manifest")
    if login_of == "user":
        scene.variables("users", index.server, users)
    lock_and_install(scene)


@pytest.mark.parametrize("name", ["users_url", "variables", "netrc", "store", "manifests_vendor"])
def test_a_redirect_to_another_origin_takes_no_login(scene, name):
    KINDS[name](scene)
    server, elsewhere = scene.servers[name], scene.server("elsewhere")
    elsewhere.routes = server.routes
    server.routes = [lambda request: Response(b"", 302, {"Location": elsewhere.url + request.path})]
    lock_and_install(scene)
    assert elsewhere.paths(r"\.whl$")


@pytest.mark.parametrize("way", ["url", "variables"])
def test_two_indexes_on_one_origin_keep_their_own_logins(scene, way):
    server = scene.server("shared")
    indexes = {name: Index(server, f"/{name}/simple", f"/{name}/files") for name in ("first", "second")}
    for name, index in indexes.items():
        scene.dependencies.append(index.wheel(name, "1.0").project)
        index.wheel(f"{name}-tool", "1.0")
        scene.users_index(scene.url(name, server, index.url) if way == "url" else index.url, name=name)
        if way == "variables":
            scene.variables(name, server, name)
    scene.source(indexes["second"], "dynamic", ["first-tool", "second-tool"])
    server.login = None

    def refuse(request):
        logins = marks_in(request.headers.get("authorization", "").encode())
        return None if logins == [request.path.split("/")[1]] else Response(b"", 401)

    server.routes.insert(0, refuse)
    lock_and_install(scene)
    refused = [request for request in server.requests if request.status == 401]
    assert not [request.path for request in refused if "authorization" in request.headers]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit, on PATH")
def test_a_recipe_with_private_tools_and_source(scene):
    for name in ("users_url", "variables", "store"):
        KINDS[name](scene)
    index = Index(scene.server("source"))
    index.sdist("tiny-cuda", "1.0", members={"pack.py": (ROOT / "tests/data/tiny-cuda/pack.py").read_text()})
    scene.indexes += f'pypi = "{scene.url("source", index.server, index.url)}"\n'
    cuda = re.search(r"release (\d+\.\d+)", subprocess.check_output(["nvcc", "--version"], text=True))[1]
    index.wheel("cuda-toolkit", f"{cuda}.0", extras=["nvcc", "crt", "nvvm", "cccl", "cudart"])
    # The step fails, so that its log is kept and quoted, and nothing need be compiled.
    script = "import users_url_tool, variables_tool, store_tool; exit('all tools are here')"
    steps = table("steps", run=["{python}", "-c", script])
    recipe = f"memory-per-job = 0.1\ntools = {json.dumps(scene.tools)}\n{steps}"
    scene.project.write("gpu-stack-recipes/tiny-cuda.toml", recipe)
    scene.write()
    scene.project.manifest("tiny-cuda", hardware=HOST.hopper, cuda=cuda, more=f"[indexes]\n{scene.indexes}")
    scene.allow_what_uv_keeps()
    scene.run("lock", "-v")
    scene.run("build", "--dry-run", "-v")
    scene.run("build", "--dry-run", "--json")
    assert "all tools are here" in scene.run("build", "-v", status=2).stderr
    scene.run("bundle", "../bundle", "-v")
    scene.servers["users_url"].fail("", 500)
    scene.run("build", "--rebuild", "-v", env={"UV_NO_CACHE": "1"}, status=2)
