"""Stand-ins for the built-in vendor indexes, each in its real layout. PyTorch's has a file of its own."""

import hashlib
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from support.index import Index
from support.installs import assert_unchanged, other_platforms, survey
from support.machines import Machine
from support.packages import File, metadata_text, normalize, tarball_of, wheel
from support.paths import ROOT
from support.project import Project
from support.pytorch import DENIED
from support.releases import Release, publish
from support.server import Request, Response, Server

ROWS = tomllib.loads((ROOT / "platforms/vendors.toml").read_text())
EVERYWHERE = "arm x86 mac windows"


class PlainPages(Index):
    """HTML with no sidecars and no dates."""

    def __init__(self, server: Server, root: str, files_root: str = "/files") -> None:
        super().__init__(server, root, files_root)
        self.html = True
        self.sidecars = False

    def add(self, file: File) -> File:
        file.upload_time = None
        return super().add(file)


class Nvidia(PlainPages):
    """The files lie beside their page."""

    def add(self, file: File) -> File:
        file.folder = f"/{file.project}"
        return super().add(file)

    def _link(self, file: File) -> str:
        return file.name


class Vllm(PlainPages):
    """The links climb to a commit's folder, and have no hashes."""

    def __init__(self, server: Server, root: str) -> None:
        super().__init__(server, root, "/" + hashlib.sha1(root.encode()).hexdigest())
        self.hashes = False
        server.not_found = Response(DENIED, 403)

    def _link(self, file: File) -> str:
        return f"../../..{self.files_root}/{quote(file.name)}"


class Releases(PlainPages):
    """The links have a bare `+`, and lead to another host, which redirects."""

    def __init__(self, server: Server, root: str, host: Server) -> None:
        super().__init__(server, root)
        self.host = host
        host.routes.append(self._download)

    def _link(self, file: File) -> str:
        return f"{self.host.url}/releases/download/{file.name}"

    def _download(self, request: Request) -> Response | None:
        folder, _, name = request.path.rpartition("/")
        if name not in self.files:
            return None
        if folder == "/objects":
            return Response(self.files[name].content)
        return Response(b"", 302, {"Location": f"/objects/{quote(name)}?expires=1"})


class Astral(Index):
    """JSON, whatever is asked for."""

    def add(self, file: File) -> File:
        file.folder = f"/artifacts/{file.sha256}"
        return super().add(file)

    def _page(self, project: str, as_json: bool) -> Response:
        return super()._page(project, True)


class Devpi(PlainPages):
    def add(self, file: File) -> File:
        file.folder = f"{self.root.removesuffix('/+simple')}/+f/{file.sha256[:3]}/{file.sha256[3:16]}"
        return super().add(file)

    def _link(self, file: File) -> str:
        return f"../..{file.folder[file.folder.index('/+f/') :]}/{quote(file.name)}"


class Vendors:
    """A server for each, to which `project` is pointed. That does not turn on an index of rebuilds."""

    def __init__(self, project: Project, new_server: Callable[[], Server]) -> None:
        self.files_host = new_server()
        self.layouts: dict[str, tuple[str, Callable[[Server, str], Index]]] = {
            "nvidia": ("", Nvidia),
            "vllm": ("", Vllm),
            "flashinfer": ("/whl", lambda server, root: Releases(server, root, self.files_host)),
            "sglang": ("/whl", lambda server, root: Releases(server, root, self.files_host)),
            "astral": ("/simple", Astral),
            "jetson-ai-lab": ("", Devpi),
        }
        self.servers = {name: new_server() for name in self.layouts}
        self.folders: dict[tuple[str, str], Index] = {}
        for name, (root, _) in self.layouts.items():
            project.env[f"GPU_STACK_{name.upper().replace('-', '_')}_URL"] = self.servers[name].url + root

    def publish(self, vendor: str, path: str, releases: Mapping[str, Any]) -> Index:
        """`releases` are written as in a scenario."""
        root, layout = self.layouts[vendor]
        if (vendor, path) not in self.folders:
            self.folders[vendor, path] = layout(self.servers[vendor], f"{root}/{path}".rstrip("/"))
        publish(self.folders[vendor, path], releases)
        return self.folders[vendor, path]

    def asked(self) -> list[str]:
        return [name for name, server in self.servers.items() if server.requests]

    def replay_sglang(self, recording: Path, requires: Sequence[str]) -> None:
        """Serves the recorded pages, with a generated wheel behind each link.

        A file that is listed twice has its real hash on the last line. As in the real ones, the version
        inside has no label.
        """
        for page in recording.glob("cu*/*/index.html"):
            text = page.read_text().replace("https://github.com", self.files_host.url)
            cuda = {"cu129": "12.9", "cu130": "13.0"}[page.parts[-3]]
            links = re.findall(r'href="http://[^/]+([^"]+/([^"/]+)\.whl)#sha256=(\w+)', text)
            for path, (stem, digest) in {path: rest for path, *rest in links}.items():
                name, version, tag = stem.split("-", 2)
                members = Release(gpu="90 121", cuda=cuda).members("sgl-kernel", tag)
                inside = metadata_text(normalize(name), version.partition("+")[0], requires)
                file = wheel(name, version, tag=tag, members=members, metadata=inside)
                self.files_host.serve(path, file.content)
                text = text.replace(f"{path}#sha256={digest}", f"{path}#sha256={file.sha256}")
            answer = Response(text.encode(), headers={"Content-Type": "text/html"})
            self.servers["sglang"].serve(f"/whl/{page.parent.relative_to(recording)}/", answer)


def placeholder(name: str, version: str, index_url: str, requires: Sequence[str] = ()) -> File:
    """An sdist as wheel-stub makes it. No index of the tests has its backend, so it cannot be run."""
    stem = f"{name.replace('-', '_')}-{version}"
    build_system = '[build-system]\nrequires = ["wheel-stub"]\nbuild-backend = "wheel_stub.buildapi"\n'
    members = {
        f"{stem}/pyproject.toml": f'{build_system}\n[tool.wheel_stub]\nindex_url = "{index_url}"\n',
        f"{stem}/PKG-INFO": metadata_text(name, version, requires, metadata_version="2.4"),
    }
    return File(name, f"{stem}.tar.gz", tarball_of(members))


def torch(versions, cuda="13.0", **keys):
    """Releases that gpustack's tables do not know, so that only these files count."""
    return {f"torch {versions}": {"gpu": "90 120", "cuda": cuda, "tags": EVERYWHERE, **keys}}


def adopt(project, hardware, *dependencies, frameworks=(), **manifest):
    """Locks an existing project, and shows that only the target changed."""
    project.pyproject(*dependencies)
    project.uv("lock")
    before = survey(project, [""])
    project.manifest(*frameworks, hardware=hardware, **manifest)
    result = project.run("lock")
    assert_unchanged(project, before, other_platforms([hardware]))
    project.assert_settled()
    return result


def installed_by_uv(project, hardware):
    machine = Machine(project, hardware)
    machine.uv("sync", "--locked")
    return machine.installed()


def origin(project, name):
    package = project.packages()[name]
    return package["version"], package["vendor"]
