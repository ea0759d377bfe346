"""write_perf_data.py [--pipe] [--zstd] <SCRIPT >FILE: makes up a perf.data.

It is for what this machine cannot record, or not on demand. Each line of the script is one of
these. Numbers are as in Python, and a field that is left out is 0.

    event NAME [type= config= period= branches=any|calls|stack]
    host NAME | release NAME | clock WALL-NS PERF-NS
    build PATH ID [kernel=1] [padded=1]     an entry of the list of build IDs
    kernel PATH start= size= offset=
    ksymbol NAME start= size=
    mmap PATH time= pid= start= size= offset= [inode=]
    comm NAME time= pid= [exec=1]
    fork time= pid= parent=
    exit time= pid=
    lost time= count=
    sample time= pid= ip= [event= period= chain=A,B branches=FROM/TO[/FLAGS],...]
    round
    record TYPE                             an empty one
    repeat COUNT                            the last sample again, each time a nanosecond later

A chain has `kernel` and `user` for its marks. An address with the top bit set is the kernel's.
"""

import struct
import sys
from collections import defaultdict
from collections.abc import Iterator

KERNEL, USER = 1, 2
MARKS = {"kernel": 2**64 - 128, "user": 2**64 - 512}
BRANCH_TYPES = {"any": 1 << 3, "calls": 1 << 4, "stack": 1 << 11}
# IP, TID, TIME, CALLCHAIN, PERIOD and IDENTIFIER
FIELDS = 1 | 1 << 1 | 1 << 2 | 1 << 5 | 1 << 8 | 1 << 16
BRANCH_STACK = 1 << 11
SAMPLE_ID_ALL = 1 << 18
ATTR_SIZE = 128
FIRST_ID = 100
ROUND = struct.pack("<IHH", 68, 0, 8)


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text: str) -> bytes:
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


def string(text: str) -> bytes:
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Line:
    def __init__(self, text: str) -> None:
        self.verb, *rest = text.split()
        self.names = [word for word in rest if "=" not in word]
        self.texts = dict(word.split("=") for word in rest if "=" in word)

    def __getitem__(self, key: str) -> int:
        return int(self.texts.get(key, "0"), 0)

    def listed(self, key: str) -> list[str]:
        return self.texts[key].split(",") if key in self.texts else []

    def task(self) -> bytes:
        return struct.pack("<II", self["pid"], self["pid"])


class Recording:
    def __init__(self, lines: list[Line]) -> None:
        self.events = [line for line in lines if line.verb == "event"]
        self.lines = lines

    def attr(self, event: Line) -> bytes:
        branches = BRANCH_TYPES.get(event.texts.get("branches", ""), 0)
        fields = FIELDS | (BRANCH_STACK if branches else 0)
        head = struct.pack("<II", event["type"], ATTR_SIZE)
        rest = words(event["config"], event["period"] or 1, fields, 0, SAMPLE_ID_ALL, 0, 0, 0)
        return (head + rest + words(branches)).ljust(ATTR_SIZE, b"\0")

    def sample(self, line: Line) -> bytes:
        event = self.events[line["event"]]
        chain = [MARKS.get(word) or int(word, 0) for word in line.listed("chain")]
        body = words(FIRST_ID + line["event"], line["ip"]) + line.task()
        body += words(line["time"], line["period"] or event["period"] or 1, len(chain), *chain)
        if "branches" in event.texts:
            body += words(len(line.listed("branches")))
            for entry in line.listed("branches"):
                body += words(*[int(word, 0) for word in f"{entry}/0".split("/")[:3]])
        return record(9, body, KERNEL if line["ip"] >> 63 else USER)

    def side_record(self, line: Line) -> bytes:
        """One of the kernel's, other than a sample; or nothing."""
        name = padded(" ".join(line.names))
        extent = words(line["start"], line["size"], line["offset"])
        family = struct.pack("<4I", *[line["pid"], line["parent"]] * 2) + words(line["time"])
        file = words(0, line["inode"], 0) + struct.pack("<II", 5, 2)
        kinds = {
            "kernel": (1, KERNEL, words(2**32 - 1) + extent + name),
            "lost": (2, 0, words(FIRST_ID, line["count"])),
            "comm": (3, line["exec"] << 13, line.task() + name),
            "exit": (4, 0, family),
            "fork": (7, 0, family),
            "mmap": (10, USER, line.task() + extent + file + name),
            "ksymbol": (17, 0, struct.pack("<QIHH", line["start"], line["size"], 1, 0) + name),
        }
        if line.verb not in kinds:
            return b""
        kind, misc, body = kinds[line.verb]
        return record(kind, body + line.task() + words(line["time"], FIRST_ID), misc)

    def records(self) -> Iterator[bytes]:
        last = b""
        for line in self.lines:
            if line.verb == "sample":
                yield (last := self.sample(line))
            elif line.verb == "round":
                yield ROUND
            elif line.verb == "record":
                yield record(int(line.names[0]), words(0))
            elif line.verb == "repeat":
                (time,) = struct.unpack_from("<Q", last, 32)
                for i in range(1, int(line.names[0]) + 1):
                    yield last[:32] + words(time + i) + last[40:] + (b"" if i % 500 else ROUND)
            else:
                yield self.side_record(line)

    def builds(self) -> Iterator[bytes]:
        for line in self.lines:
            if line.verb == "build":
                path, digits = line.names
                size = 0 if line["padded"] else len(digits) // 2
                body = struct.pack("<i20sI", -1, bytes.fromhex(digits), size) + padded(path)
                yield record(67, body, (KERNEL if line["kernel"] else USER) | bool(size) << 15)

    def features(self) -> dict[int, bytes]:
        found: dict[int, bytes] = defaultdict(bytes, {6: string("x86_64")})
        for line in self.lines:
            if line.verb in ("host", "release"):
                found[3 if line.verb == "host" else 4] = string(line.names[0])
            elif line.verb == "clock":
                found[29] = struct.pack("<II", 1, 1) + words(*map(int, line.names))
        found[12] = struct.pack("<II", len(self.events), ATTR_SIZE)
        for i, event in enumerate(self.events):
            found[12] += self.attr(event) + struct.pack("<I", 1) + string(event.names[0])
            found[12] += words(FIRST_ID + i)
        return found


def compressed(data: bytes) -> Iterator[bytes]:
    """One zstd frame of stored blocks, in pieces that split records, padded as by perf 6.16."""
    for start in range(0, len(data), 100):
        block = data[start : start + 100]
        frame_header = b"" if start else b"\x28\xb5\x2f\xfd\x00\x38"
        piece = frame_header + (len(block) << 3).to_bytes(3, "little") + block
        yield record(83, words(len(piece)) + piece + bytes(-len(piece) % 8))


def as_pipe(recording: Recording, records: Iterator[bytes]) -> Iterator[bytes]:
    yield b"PERFILE2" + words(16)
    for i, event in enumerate(recording.events):
        yield record(64, recording.attr(event) + words(FIRST_ID + i))
    for number, data in sorted(recording.features().items()):
        yield record(80, words(number) + data)
    yield from recording.builds()
    yield from records


def as_file(recording: Recording, records: Iterator[bytes]) -> Iterator[bytes]:
    data, count = b"".join(records), len(recording.events)
    features = sorted({**recording.features(), 2: b"".join(recording.builds())}.items())
    attrs_at, entry_size = 104 + 8 * count, ATTR_SIZE + 16
    data_at = attrs_at + entry_size * count
    yield b"PERFILE2" + words(104, entry_size, attrs_at, entry_size * count, data_at, len(data))
    yield words(0, 0, sum(1 << number for number, _ in features), 0, 0, 0)
    yield words(*range(FIRST_ID, FIRST_ID + count))
    for i, event in enumerate(recording.events):
        yield recording.attr(event) + words(104 + 8 * i, 8)
    yield data
    at = data_at + len(data) + 16 * len(features)
    for _, section in features:
        yield words(at, len(section))
        at += len(section)
    yield from (section for _, section in features)


def main() -> None:
    recording = Recording([Line(text) for text in sys.stdin if text.strip()])
    records = recording.records()
    if "--zstd" in sys.argv:
        records = compressed(b"".join(records))
    sys.stdout.buffer.writelines((as_pipe if "--pipe" in sys.argv else as_file)(recording, records))


if __name__ == "__main__":
    main()
