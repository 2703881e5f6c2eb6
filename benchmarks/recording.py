"""What PyPI has been asked for, on disk. Each page and each piece of a file is fetched once, on first use."""

import functools
import hashlib
import io
import json
import random
import re
import threading
import urllib.error
import urllib.request
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
BLOCK_SIZE = 256 * 1024

Page = dict[str, Any]


def download(url: str, headers: dict[str, str]) -> bytes:
    request = urllib.request.Request(url, headers={"User-Agent": "gpustack-benchmark", **headers})
    with urllib.request.urlopen(request, timeout=120) as response:
        if "Range" in headers and response.status != 206:
            raise OSError(f"{url} does not serve ranges")
        return bytes(response.read())


class Recording:
    """Files are named by the path of their URL. Projects named scale-N-I are generated, not recorded."""

    def __init__(self, folder: Path, index: str) -> None:
        self.folder = folder
        self.index = index
        self.sizes: dict[str, int] = {}
        self._addresses: dict[str, str] = {}
        self._generated: dict[str, bytes] = {}

    def page(self, project: str) -> Page | None:
        """With paths for URLs."""
        if scale := re.fullmatch(r"scale-(\d+)-(\d+)", project):
            return self._generate_page(int(scale[1]), int(scale[2]))
        address = f"{self.index}/{project}/"
        page: Page | None = json.loads(self._kept(f"pages/{project}", lambda: self._download_page(address)))
        for file in page["files"] if page else []:
            url = urljoin(address, file["url"])
            file["url"] = urlsplit(url).path
            self._addresses[file["url"]] = url
            self.sizes[file["url"]] = file["size"]
        return page

    def read(self, path: str, start: int, end: int) -> bytes:
        if path in self._generated:
            return self._generated[path][start:end]
        numbers = range(start // BLOCK_SIZE, -(-end // BLOCK_SIZE))
        names = [f"blocks/{Path(path).name}.{number}" for number in numbers]

        @functools.cache
        def span() -> bytes:
            last = min(numbers.stop * BLOCK_SIZE, self.sizes[path]) - 1
            return download(self._addresses[path], {"Range": f"bytes={numbers.start * BLOCK_SIZE}-{last}"})

        def block(place: int) -> bytes:
            return self._kept(names[place], lambda: span()[place * BLOCK_SIZE : (place + 1) * BLOCK_SIZE])

        skipped = numbers.start * BLOCK_SIZE
        return b"".join(map(block, range(len(names))))[start - skipped : end - skipped]

    def metadata(self, path: str) -> bytes:
        def extract() -> bytes:
            with zipfile.ZipFile(RecordedFile(self, path)) as wheel:
                return wheel.read(
                    next(
                        name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)
                    )
                )

        return extract() if path in self._generated else self._kept(f"metadata/{Path(path).name}", extract)

    def _kept(self, name: str, make: Callable[[], bytes]) -> bytes:
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{threading.get_native_id()}")
            partial.write_bytes(make())
            partial.rename(path)
        return path.read_bytes()

    @staticmethod
    def _download_page(address: str) -> bytes:
        try:
            return download(address, {"Accept": JSON_TYPE})
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return b"null"

    def _generate_page(self, count: int, number: int) -> Page:
        """One of `count` packages in a tree with cross links. One link in twenty has an upper bound."""
        choices = random.Random(number)
        children = list(range(4 * number + 1, min(4 * number + 5, count)))
        others = [choices.randrange(number + 1, count) for _ in range(3) if number + 1 < count]
        bounds = {other: "<9" if choices.random() < 0.05 else ">=2" for other in children + others}
        requirements = "".join(
            f"Requires-Dist: scale-{count}-{other}{bound}\n" for other, bound in bounds.items()
        )
        name = f"scale_{count}_{number}"
        files = []
        for version in range(1, 11):
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w") as wheel:
                head = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                wheel.writestr(zipfile.ZipInfo(f"{name}-{version}.dist-info/METADATA"), head + requirements)
            path = f"/generated/{name}-{version}-py3-none-any.whl"
            content = self._generated[path] = buffer.getvalue()
            self.sizes[path] = len(content)
            facts = {"hashes": {"sha256": hashlib.sha256(content).hexdigest()}, "size": len(content)}
            files.append(
                {"filename": Path(path).name, "url": path, "upload-time": "2020-01-01T00:00:00Z", **facts}
            )
        return {"meta": {"api-version": "1.1"}, "name": name.replace("_", "-"), "files": files}


class RecordedFile(io.BytesIO):
    """Lets zipfile seek about in a recorded file. The base class only keeps the position."""

    def __init__(self, recording: Recording, path: str) -> None:
        super().__init__()
        self.recording = recording
        self.path = path
        self.size = recording.sizes[path]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return (
            super().seek(max(0, self.size + offset))
            if whence == io.SEEK_END
            else super().seek(offset, whence)
        )

    def read(self, size: int | None = -1) -> bytes:
        start = self.tell()
        end = self.seek(self.size if size is None or size < 0 else min(self.size, start + size))
        return self.recording.read(self.path, start, end)
