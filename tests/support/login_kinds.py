"""Each way to give a login, as a function that adds it to a `Scene`."""

import subprocess
from urllib.parse import quote

from support.index import Index
from support.leaks import table
from support.logins import certificate_for, keyring, with_login
from support.packages import BACKEND, sdist, source_tree
from support.pytorch import PyTorchIndex
from support.server import Response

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
