"""Makes a fleet's bucket from one host's real windows: the same samples, under other hosts, process
ids and times. It edits the bytes (docs/capture-format.md), so it serves for each format version."""

import os
import struct
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRINGS, RECORDING, CONTEXTS, WINDOWS = 2, 4, 20, 29
EXTENT_END, HEADER_SIZE = 28, 44
WINDOW_SECONDS = 60
NS = 10**9


def numbers(data: bytes, at: int = 0) -> Iterator[tuple[int, int]]:
    """Each LEB128 number, and where the next begins."""
    value = shift = 0
    for end in range(at, len(data)):
        value |= (data[end] & 127) << shift
        shift += 7
        if data[end] < 128:
            yield value, end + 1
            value = shift = 0


def encoded(values: list[int]) -> bytes:
    out = bytearray()
    for value in values:
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def with_first_row(table: bytes, changes: dict[int, int]) -> bytes:
    """Adds to the first stored value of some columns."""
    values = [value for value, _ in numbers(table)]
    for column, change in changes.items():
        values[2 + column * values[0]] += change
    return encoded(values)


def first_row(table: bytes) -> list[int]:
    values = [value for value, _ in numbers(table)]
    return values[2 :: values[0]]


def section(tag: int, payload: bytes) -> bytes:
    return encoded([tag, len(payload)]) + payload


@dataclass
class Window:
    header: bytes
    sections: dict[int, bytes]

    @staticmethod
    def read(path: Path) -> "Window":
        data = path.read_bytes()
        body, sections, at = zlib.decompress(data[HEADER_SIZE:-4]), {}, 0
        while at < len(body):
            fields = numbers(body, at)
            (tag, _), (size, at) = next(fields), next(fields)
            sections[tag] = body[at : at + size]
            at += size
        return Window(data[:EXTENT_END], sections)

    def moved(self, host: int, run: int, number: int, start: int) -> bytes:
        recording, span = first_row(self.sections[RECORDING]), first_row(self.sections[WINDOWS])
        # Run and process ids are stored doubled, and as differences from the row before.
        changed = self.sections | {
            STRINGS: self.sections[STRINGS].replace(
                f"host={os.uname().nodename}\n".encode(), f"host=host-{host}\n".encode()
            ),
            RECORDING: with_first_row(
                self.sections[RECORDING],
                {6: start * NS - recording[6], 7: (start + WINDOW_SECONDS) * NS - recording[7]},
            ),
            CONTEXTS: with_first_row(self.sections[CONTEXTS], {1: 2 * 1000 * host}),
            WINDOWS: with_first_row(
                self.sections[WINDOWS],
                {0: 2 * run - span[0], 1: number - span[1], 2: number - span[2]},
            ),
        }
        body = b"".join(section(tag, payload) for tag, payload in changed.items())
        packed = zlib.compress(body)
        data = self.header + struct.pack("<QQ", len(body), len(packed)) + packed
        return data + struct.pack("<I", zlib.crc32(data))


def write_host(sources: list[Path], bucket: Path, host: int, end: int) -> None:
    """All of the windows, as the host's last minutes before `end`, laid out as --upload does."""
    run = 0x1000 + host
    for number in range(len(sources)):
        start = end - (len(sources) - number) * WINDOW_SECONDS
        folder = bucket / time.strftime("%Y-%m-%d", time.gmtime(start)) / f"host-{host}"
        name = time.strftime("window-%Y%m%dT%H%M%SZ", time.gmtime(start))
        # Each host begins elsewhere among them.
        window = Window.read(sources[(number + 37 * host) % len(sources)])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}-{run:016x}-{number:06d}.tally").write_bytes(
            window.moved(host, run, number, start)
        )
