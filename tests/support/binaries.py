"""ELF libraries with CUDA fat binaries, for any CPU, that hold just what a reader looks at."""

import struct
from collections.abc import Sequence

MACHINES = {"x86_64": 62, "aarch64": 183}
SUFFIX_FLAGS = {"a": 0x100000, "f": 0x200000}
PTX_VERSIONS = {"11.8": (7, 8), "12.8": (8, 7), "12.9": (8, 8), "13.0": (9, 0), "13.2": (9, 2)}


def container(code: str, cuda: str = "13.0", payload: bytes = b"", zstandard: bool = False) -> bytes:
    """`code` is such as "80 90a ptx120". `payload` pads the first entry, to a multiple of 8 bytes."""
    entries = b""
    for word in code.split():
        is_ptx = word.startswith("ptx")
        major, minor = PTX_VERSIONS[cuda] if is_ptx else (1, 8 if cuda >= "13" else 7)
        number = int(word.removeprefix("ptx").rstrip("af"))
        flags = SUFFIX_FLAGS.get(word[-1], 0) | 0x8000 * zstandard
        fields = (1 if is_ptx else 2, 64, len(payload), minor, major, number, flags)
        entries += struct.pack("<H2xIQ8xHHI8xQ16x", *fields) + payload
        payload = b""
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def toolkit_banner(cuda: str) -> bytes:
    """A `payload` by which machine code, too, tells the CUDA minor that made it."""
    return struct.pack("24s40s", b"\x7fELF", f"Cuda compilation tools, release {cuda},".encode())


def library(
    *containers: str | bytes,
    cpu: str = "aarch64",
    needed: Sequence[str] = (),
    strings: Sequence[str] = (),
    glibc: str = "2.17",
    padding: bytes = b"",
    imports: Sequence[str] = (),
    exports: Sequence[str] = (),
) -> bytes:
    """`strings` are constants, as the names given to dlopen are. `padding` comes before the GPU code."""
    names = b"\0".join(name.encode() for name in ["", f"GLIBC_{glibc}", *needed, *imports, *exports, ""])
    versions = struct.pack("<HHIIIIHHII", 1, 1, 0, 16, 0, 0, 0, 2, 1, 0)
    code = b"".join(container(one) if isinstance(one, str) else one for one in containers)
    constants = b"\0".join(text.encode() for text in ["", *strings, ""]) + padding
    symbols = b"".join(
        struct.pack("<IBxH16x", names.index(f"\0{name}\0".encode()) + 1, 0x12, name in exports)
        for name in [*imports, *exports]
    )
    section_names = b"\0.shstrtab\0.nv_fatbin\0.dynsym\0.dynstr\0" + symbols

    names_at = 64 + 2 * 56
    versions_at = names_at + len(names)
    code_at = versions_at + len(versions) + len(constants)
    tags = [(1, names.index(f"\0{name}\0".encode()) + 1) for name in needed]
    tags += [(5, names_at), (0x6FFFFFFE, versions_at), (0, 0)]
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in tags)
    dynamic_at = code_at + len(code)
    end = dynamic_at + len(dynamic)

    sections = [(0, 0, 0, 0), (1, 3, end, len(section_names))] + [(11, 1, code_at, len(code))] * bool(code)
    if symbols:
        sections += [(22, 11, end + len(section_names) - len(symbols), len(symbols))]
        sections += [(30, 3, names_at, len(names))]
    fields = (3, MACHINES[cpu], 1, 64, end + len(section_names), 64, 56, 2, 64, len(sections), 1)
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHI8xQQ4x6H", *fields)
    for kind, offset, size in [(1, 0, end), (2, dynamic_at, len(dynamic))]:
        header += struct.pack("<II6Q", kind, 4, offset, offset, offset, size, size, 8)
    # Only the symbols' link is read, and it leads to the last section.
    table = b"".join(struct.pack("<II16xQQI20x", *section, len(sections) - 1) for section in sections)
    return header + names + versions + constants + code + dynamic + section_names + table
