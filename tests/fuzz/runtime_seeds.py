"""runtime_seeds.py FOLDER: makes the seeds of the targets `python` and `hotspot` there."""

import struct
import subprocess
import sys
from pathlib import Path

# An interpreter of 3.14 as far as its table of offsets, all of which are 8 but the bytecode's.
INTERPRETER = """
.section .PyRuntime, "aw"
.globl _PyRuntime, Py_Version
_PyRuntime: .ascii "xdebugpy"
Py_Version: .quad 0x030e00f0
.fill 46, 8, 8
.quad 200
.fill 80, 8, 8
.text
ret
"""


def python_event(minor: int, table: bytes) -> bytes:
    name, file = "größe".encode("utf-16-le"), b"shop.py"
    sizes = struct.pack("<HBBHBBIHH", len(name), 2, 0, len(file), 1, 0, 5, len(table), minor)
    return bytes(16) + sizes + name + file + table


def jvm_memory(version: int) -> bytes:
    """For the layout in hotspot_fuzz.c: an nmethod at 64, which has a method inlined."""
    memory = bytearray(512)
    excess, is_split = version > 0, version == 2

    def put(address: int, shape: str, *values: int | bytes) -> None:
        struct.pack_into("<" + shape, memory, address, *values)

    put(0, "BB", version, 1)
    put(56, "B", 1)
    if is_split:
        put(64, "QQIIIIQI", 256, 160, 128, 144, 176, 144, 0, 7)
    else:
        put(64, "QQIIIIQI", 256, 144, 64, 96, 112, 0, 0, 7)
    scopes, points = (160, 144) if is_split else (144, 160)
    put(128, "QQ", 256, 264)
    put(scopes + 1, "6s", bytes(number + excess for number in (0, 1, 2, 1, 2, 1)))
    put(points, "IIII", 8, 1, 24, 4)
    put(256, "QQ", 272, 272)
    put(272, "QHHII", 320, 2, 0, 1, 4)
    put(294, "5s", bytes([0x09, 0xFF, 4 + excess, 6 + excess, 0]))
    put(320, "QHHIQQ", 360, 1, 0, 2, 400, 400)
    put(360, "Q", 400)
    put(400, "IH12s", 0x10001, 12, b"a/B+0x\xed\xa0\x81\xed\xb0\x80")
    return bytes(memory)


def main() -> None:
    python, hotspot = Path(sys.argv[1], "python"), Path(sys.argv[1], "hotspot")
    python.mkdir()
    hotspot.mkdir()
    (python / "pairs").write_bytes(python_event(10, bytes([4, 1, 0, 127, 6, 128, 2, 255])))
    entries = bytes([0x80, 0, 0xD9, 4, 9, 0xE8, 3, 0xF0, 0x44, 1, 0, 5, 9, 0xF8])
    (python / "entries").write_bytes(python_event(12, entries))
    link = ["clang-19", "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-z,max-page-size=16"]
    command = [*link, "-x", "assembler", "-o", str(python / "interpreter"), "-"]
    subprocess.run(command, input=INTERPRETER, text=True, check=True)
    for version in range(3):
        (hotspot / str(version)).write_bytes(jvm_memory(version))


main()
