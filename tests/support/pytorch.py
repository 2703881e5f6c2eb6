"""A stand-in for the PyTorch index: HTML only, a folder for each variant, and 403 for what is absent."""

import functools
import hashlib
import html
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from support.index import Index
from support.packages import ARM, X86, File, Members, normalize, wheel
from support.server import Request, Response, Server

DENIED = b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>'

# Gives a generated wheel's requirements, from its project, version and folder (such as "/whl/cu128").
Requirements = Callable[[str, str, str], Sequence[str]]
# Gives its members, from its project and platform.
Contents = Callable[[str, str], Members | None]


def family_requirements(project: str, version: str, folder: str) -> Sequence[str]:
    """Ties torchvision and torchaudio to their torch, as the real ones do up to torch 2.11."""
    match = re.match(r"(\d+)\.(\d+)\.(\d+)", version)
    if match and project == "torchvision" and int(match[2]) >= 15:
        return [f"torch==2.{int(match[2]) - 15}.{match[3]}"]
    if match and project == "torchaudio" and match[0] != "2.11.0":
        return [f"torch=={match[0]}"]
    return []


class PyTorchIndex:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.url = server.url + "/whl"
        self._variants: dict[str, Index] = {}
        server.not_found = Response(DENIED, 403, {"Content-Type": "application/xml"})

    def variant(self, name: str) -> Index:
        """The index of "cu128" or "nightly/cu130". Nightlies have no hashes, as on the real one."""
        if name not in self._variants:
            index = self._variants[name] = Index(self.server, f"/whl/{name}", f"/whl/{name}")
            index.html = True
            index.hashes = not name.startswith("nightly")
        return self._variants[name]

    def publish(
        self,
        variant: str,
        name: str,
        version: str,
        requires: Sequence[str] = (),
        tags: Sequence[str] = (ARM, X86),
    ) -> list[File]:
        """One wheel for each tag. `version` is taken as it is, so give it its "+cu128"."""
        return [self.variant(variant).wheel(name, version, requires, tag=tag) for tag in tags]

    def replay(
        self,
        recording: Path,
        requirements: Requirements = family_requirements,
        members: Contents | None = None,
    ) -> None:
        """Serves a folder of recorded pages, with a generated wheel behind each link.

        Every host becomes this server, and hashes become those of the generated files. A wheel has its
        real METADATA if that was recorded, and else `requirements`.
        """
        self.server.routes.append(RecordedPages(self.server.url, recording, requirements, members).answer)


class RecordedPages:
    def __init__(
        self, origin: str, recording: Path, requirements: Requirements, members: Contents | None
    ) -> None:
        self.members = members
        self.origin = origin
        self.recording = recording
        self.requirements = requirements
        self.files: dict[str, File] = {}
        self.page = functools.cache(self._rewrite_page)

    def answer(self, request: Request) -> Response | None:
        page = self.recording / request.path.strip("/") / "index.html"
        if page.is_file():
            return Response(self.page(page), headers={"Content-Type": "text/html"})
        file = self.files.get(request.path.removesuffix(".metadata"))
        if not file:
            return None
        return Response(file.metadata or b"" if request.path.endswith(".metadata") else file.content)

    def _rewrite_page(self, page: Path) -> bytes:
        return re.sub(
            r'<a href="https://([^/"]+)([^"#]*)([^>]*)>', self._rewrite_link, page.read_text()
        ).encode()

    def _rewrite_link(self, link: re.Match[str]) -> str:
        host, path, rest = link.groups()
        file = self._generate(unquote(html.unescape(path)))
        sidecar = hashlib.sha256(file.metadata or b"").hexdigest()
        rest = re.sub(r"#sha256=\w+", f"#sha256={file.sha256}", rest)
        rest = re.sub(r'metadata="sha256=\w+', f'metadata="sha256={sidecar}', rest)
        # The recording made this host's links absolute. The real ones start at the root.
        return f'<a href="{"" if host == "download.pytorch.org" else self.origin}{path}{rest}>'

    def _generate(self, path: str) -> File:
        if path not in self.files:
            folder, _, name = path.rpartition("/")
            parts = name.removesuffix(".whl").split("-")
            if not name.endswith(".whl") or len(parts) < 5:
                return self.files.setdefault(path, File("", name, b"not generated"))
            project, version = normalize(parts[0]), parts[1]
            real = self.recording.parent / "metadata" / f"{parts[0]}-{version}.METADATA"
            self.files[path] = wheel(
                project,
                version,
                self.requirements(project, version, folder),
                tag="-".join(parts[-3:]),
                metadata=real.read_bytes() if real.is_file() else None,
                members=self.members(project, parts[-1])
                if self.members
                else {
                    f"{parts[0].lower()}/__init__.py": f'__version__ = "{version}"\n__origin__ = "{folder}"\n'
                },
            )
        return self.files[path]
