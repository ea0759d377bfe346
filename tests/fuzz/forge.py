"""Makes files that no honest tool would.

forge.py stretch ELF SECTION SIZE   the section claims SIZE bytes, of a hole at the file's end
forge.py sections ELF COUNT         the file claims COUNT sections, in such a hole
forge.py aliases ELF                every symbol gets the longest name that the file has
forge.py prefix CAPTURE TEXT        every string of the capture begins with TEXT
forge.py bomb CAPTURE MIB           the capture unpacks to so much more
"""

import os
import struct
import sys
import zlib
from pathlib import Path

SECTION_HEADER_SIZE = 64
SYMBOL_SIZE = 24
OFFSET_AND_SIZE_AT = 24
CAPTURE_SIZES_AT = 28
STRINGS_TAG = b"\x02"
SKIPPED_TAG = b"\x65"


def find_section(elf: bytes | bytearray, wanted: str) -> tuple[int, int, int]:
    """Where its header is, where its contents are, and their size."""
    (first,) = struct.unpack_from("<Q", elf, 40)
    count, names_index = struct.unpack_from("<HH", elf, 60)
    headers = [first + i * SECTION_HEADER_SIZE for i in range(count)]
    (names,) = struct.unpack_from("<Q", elf, headers[names_index] + OFFSET_AND_SIZE_AT)
    for header in headers:
        (name,) = struct.unpack_from("<I", elf, header)
        if elf.startswith(wanted.encode() + b"\0", names + name):
            offset, size = struct.unpack_from("<QQ", elf, header + OFFSET_AND_SIZE_AT)
            return header, offset, size
    raise LookupError(wanted)


def patch(path: Path, changes: dict[int, bytes], hole: int = 0) -> None:
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + hole)
        for offset, data in changes.items():
            os.pwrite(file.fileno(), data, offset)


def stretch(path: Path, section: str, size: str) -> None:
    elf = path.read_bytes()
    header, _, _ = find_section(elf, section)
    patch(path, {header + OFFSET_AND_SIZE_AT: struct.pack("<QQ", len(elf), int(size))}, int(size))


def sections(path: Path, count: str) -> None:
    header, _, _ = find_section(path.read_bytes(), "")
    changes = {60: bytes(2), header + OFFSET_AND_SIZE_AT: struct.pack("<QQ", 0, int(count))}
    patch(path, changes, int(count) * SECTION_HEADER_SIZE)


def aliases(path: Path) -> None:
    elf = bytearray(path.read_bytes())
    _, start, size = find_section(elf, ".strtab")
    names = elf[start : start + size]
    longest = names.index(max(names.split(b"\0"), key=len))
    _, start, size = find_section(elf, ".symtab")
    for symbol in range(start, start + size, SYMBOL_SIZE):
        struct.pack_into("<I", elf, symbol, longest)
    path.write_bytes(elf)


def uleb(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uleb(value >> 7)


def read_body(path: Path) -> bytes:
    return zlib.decompress(path.read_bytes()[CAPTURE_SIZES_AT + 16 : -4])


def write_body(path: Path, body: bytes) -> None:
    packed = zlib.compress(body)
    data = (
        path.read_bytes()[:CAPTURE_SIZES_AT] + struct.pack("<QQ", len(body), len(packed)) + packed
    )
    path.write_bytes(data + struct.pack("<I", zlib.crc32(data)))


def payload_of(body: bytes, section: int) -> tuple[int, int]:
    """Where it starts and ends. Each of today's tags is one byte."""
    start = next(i for i in range(section + 1, len(body)) if body[i] < 128) + 1
    size = sum((byte & 127) << 7 * i for i, byte in enumerate(body[section + 1 : start]))
    return start, start + size


def prefix(path: Path, text: str) -> None:
    body, section = read_body(path), 0
    while not body.startswith(STRINGS_TAG, section):
        _, section = payload_of(body, section)
    start, end = payload_of(body, section)
    strings = b"".join(
        os.fsencode(text) + old + b"\0" for old in body[start : end - 1].split(b"\0")
    )
    write_body(path, body[:section] + STRINGS_TAG + uleb(len(strings)) + strings + body[end:])


def bomb(path: Path, mib: str) -> None:
    size = int(mib) << 20
    write_body(path, read_body(path) + SKIPPED_TAG + uleb(size) + bytes(size))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
