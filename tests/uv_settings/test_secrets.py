"""Each login has a marked value, which may show only in requests to the origin that it was given for."""

import base64
import json
import re
import shutil
import subprocess

import pytest

from support.host import HOST
from support.index import Index
from support.leaks import Scene, marks_in, table
from support.login_kinds import KINDS, vendor
from support.logins import with_login
from support.packages import sdist, wheel
from support.paths import ROOT
from support.pytorch import PyTorchIndex
from support.server import Response

TARGET = ("--target", HOST.hopper)


@pytest.fixture
def scene(project, index, new_server):
    return Scene(project, index, new_server)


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
