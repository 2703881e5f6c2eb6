"""A package index on a loopback server."""

import hashlib
import html
import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from support.packages import File, sdist, wheel
from support.server import Request, Response, Server, etag_of

JSON_TYPE = "application/vnd.pypi.simple.v1+json"


class Index:
    """It behaves as PyPI does, but that pages are never fresh. Set the attributes for other ways."""

    def __init__(self, server: Server, root: str = "/simple", files_root: str = "/files") -> None:
        self.server = server
        self.root = root
        self.files_root = files_root
        self.url = server.url + root
        self.projects: dict[str, list[File]] = {}
        self.files: dict[str, File] = {}

        self.html = False
        self.sidecars = True
        self.hashes = True
        self.sizes = True
        self.etags = True
        self.cache_control: str | None = "no-cache"
        server.routes.append(self.answer)

    def add(self, file: File) -> File:
        self.projects.setdefault(file.project, []).append(file)
        self.files[file.name] = file
        return file

    def wheel(self, name: str, version: str, requires: Sequence[str] = (), **options: Any) -> File:
        """Publishes support.packages.wheel(...). It also takes `yanked`, `upload_time` and `folder`."""
        return self._publish(wheel, name, version, requires, options)

    def sdist(self, name: str, version: str, requires: Sequence[str] = (), **options: Any) -> File:
        """Publishes support.packages.sdist(...). It also takes `yanked`, `upload_time` and `folder`."""
        return self._publish(sdist, name, version, requires, options)

    def as_source_of(self, package: str) -> str:
        """The tables of a pyproject.toml that take this package, and no other, from here."""
        index = f'[[tool.uv.index]]\nname = "private"\nurl = "{self.url}"\nexplicit = true\n'
        return f'[tool.uv.sources]\n{package} = {{ index = "private" }}\n{index}'

    def url_of(self, file: File) -> str:
        return self.server.url + self._link(file)

    def _publish(
        self, make: Any, name: str, version: str, requires: Sequence[str], options: dict[str, Any]
    ) -> File:
        listing: dict[str, Any] = {
            key: options.pop(key) for key in ("yanked", "upload_time", "folder") if key in options
        }
        file: File = make(name, version, requires, **options)
        vars(file).update(listing)
        return self.add(file)

    def answer(self, request: Request) -> Response | None:
        folder, _, name = request.path.rstrip("/").rpartition("/")
        if folder == self.root and name in self.projects:
            return self._page(name, not self.html and JSON_TYPE in request.headers.get("accept", ""))
        file = self.files.get(name.removesuffix(".metadata"))
        if not file or folder != (file.folder or self.files_root):
            return None
        if name == file.name:
            return Response(file.content, headers={"Cache-Control": "max-age=365000000, immutable"})
        return Response(file.metadata) if self.sidecars and file.metadata is not None else None

    def _page(self, project: str, as_json: bool) -> Response:
        files = self.projects[project]
        if as_json:
            page = {
                "meta": {"api-version": "1.1"},
                "name": project,
                "files": [self._entry(file) for file in files],
            }
            body = json.dumps(page).encode()
        else:
            links = "".join(self._anchor(file) for file in files)
            body = (
                f"<!DOCTYPE html>\n<html><body><h1>Links for {project}</h1>\n{links}</body></html>\n".encode()
            )
        headers = {"Content-Type": JSON_TYPE if as_json else "text/html"}
        headers |= {"ETag": etag_of(body)} if self.etags else {}
        headers |= {"Cache-Control": self.cache_control} if self.cache_control else {}
        return Response(body, headers=headers)

    def _link(self, file: File) -> str:
        return f"{file.folder or self.files_root}/{quote(file.name)}"

    def _sidecar_hash(self, file: File) -> str | None:
        return (
            hashlib.sha256(file.metadata).hexdigest() if self.sidecars and file.metadata is not None else None
        )

    def _entry(self, file: File) -> dict[str, object]:
        sidecar = self._sidecar_hash(file)
        entry = {
            "filename": file.name,
            "url": self._link(file),
            "hashes": {"sha256": file.sha256} if self.hashes else {},
            "requires-python": file.requires_python,
            "core-metadata": {"sha256": sidecar} if sidecar else False,
            "size": len(file.content) if self.sizes else None,
            "upload-time": file.upload_time,
            "yanked": file.yanked,
        }
        return {key: value for key, value in entry.items() if value is not None}

    def _anchor(self, file: File) -> str:
        sidecar = self._sidecar_hash(file)
        attributes = {
            "href": self._link(file) + (f"#sha256={file.sha256}" if self.hashes else ""),
            "data-requires-python": file.requires_python,
            "data-core-metadata": sidecar and f"sha256={sidecar}",
            "data-upload-time": file.upload_time,
            "data-yanked": "" if file.yanked is True else file.yanked or None,
        }
        written = "".join(
            f' {key}="{html.escape(value)}"' for key, value in attributes.items() if value is not None
        )
        return f"<a{written}>{html.escape(file.name)}</a><br/>\n"
