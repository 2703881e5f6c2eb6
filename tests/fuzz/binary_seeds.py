"""Writes a first input for each binary format into the folder of corpora given as the argument."""

import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path


def write_zip(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a-1.dist-info/METADATA", "Name: a\n" * 8, zipfile.ZIP_DEFLATED)
        with archive.open("a/stored", "w", force_zip64=True) as member:
            member.write(b"content")


def write_elf(path: Path) -> None:
    source = "#include <stdio.h>\nint greet(void) { return puts(0); }"
    small = "-Wl,-soname,liba.so,-rpath,$ORIGIN,-z,noseparate-code,-z,norelro"
    command = ["cc", "-w", "-shared", "-fPIC", "-s", small, "-xc", "-", "-o", str(path)]
    subprocess.run(command, input=source, text=True, check=True)


def write_fatbin(path: Path) -> None:
    """What follows the signature: one entry of PTX and one of machine code, both for sm_90."""
    entries = b""
    for kind, payload in [
        (1, b"// Cuda compilation tools, release 13.0\n"),
        (2, b"\x7fELF\x02\x01\x01\x41\x08"),
    ]:
        header = struct.pack("<HHIQ12xI32x", kind, 0x101, 64, 64, 90)
        entries += header + payload.ljust(64, b"\0")
    path.write_bytes(struct.pack("<Q", len(entries)) + entries)


def write_deflate_tail(path: Path) -> None:
    """Two blocks with codes of their own."""
    packer = zlib.compressobj(wbits=-15)
    text = " ".join(str(number**3) for number in range(200)).encode()
    path.write_bytes(
        packer.compress(text) + packer.flush(zlib.Z_BLOCK) + packer.compress(text[::-1]) + packer.flush()
    )


WRITERS = {"zip": write_zip, "elf": write_elf, "fatbin": write_fatbin, "deflate_tail": write_deflate_tail}
for name, write in WRITERS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "seed")
