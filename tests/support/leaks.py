"""Gives a project logins with marked values, and searches its output, files and requests for them."""

import base64
import functools
import gzip
import io
import json
import os
import re
import zipfile
from urllib.parse import quote, unquote_to_bytes

from support.host import HOST
from support.index import Index
from support.logins import in_full, with_login
from support.packages import BACKEND, BUILD_SYSTEM, wheel
from support.server import Response

# uv writes these. A mark may be in one only if plain uv puts it there too.
UVS_OWN = ("project/uv.lock", "project/.venv/", "uv-cache/")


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
