"""strict_otlp PORT [UPSTREAM-PORT]: a stand-in for an OTLP server, on loopback.

It writes the Nth request's body, unpacked, to ./request-N, and adds a JSON line about it to
./requests. Each request takes a line off ./answers, if there is one. That is a JSON object with any
of status, headers, text, message (of a Status), rejected and warning (of a partial success), and
hang_up. With an upstream, the request goes there as it came, and gets that server's answer.
"""

import gzip
import json
import sys
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from typing import Any

from wire_format import fields_of, take_varint

numbers = count(1)


def varint(value: int) -> bytes:
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value > 0x7F else bytes([value])


def bytes_field(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(value)) + value


def sum_values(request: bytes) -> int:
    messages = [request]
    for field in (1, 2, 2, 2, 4):  # resources, scopes, profiles, samples, values
        messages = [inner for outer in messages for inner in fields_of(outer)[field]]
    return sum(take_varint(values, 0)[0] for values in messages)


def take_answer() -> dict[str, Any]:
    answers = Path("answers")
    first, *later = (answers.read_text().splitlines() if answers.exists() else []) or ["{}"]
    answers.write_text("\n".join(later))
    return dict(json.loads(first))


def encode_answer(answer: dict[str, Any]) -> tuple[str, bytes]:
    """In Latin-1, so that a test can ask for any bytes."""
    if "text" in answer:
        return "text/plain", answer["text"].encode("latin-1")
    if "message" in answer:
        body = b"\x08\x03" + bytes_field(2, answer["message"].encode("latin-1"))
    else:
        rejected = b"\x08" + varint(answer["rejected"]) if "rejected" in answer else b""
        warning = (
            bytes_field(2, answer["warning"].encode("latin-1")) if "warning" in answer else b""
        )
        body = bytes_field(1, rejected + warning)
    return "application/x-protobuf", body


class Handler(BaseHTTPRequestHandler):
    def pass_on(self, body: bytes) -> tuple[int, dict[str, str], bytes]:
        upstream = HTTPConnection("127.0.0.1", int(sys.argv[2]))
        upstream.request("POST", self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        return reply.status, {"Content-Type": reply.headers["Content-Type"]}, reply.read()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        plain = gzip.decompress(body)
        Path(f"request-{next(numbers)}").write_bytes(plain)
        record = {
            "path": self.path,
            "headers": dict(self.headers),
            "size": len(plain),
            "samples": sum_values(plain),
            "time": time.monotonic(),
        }
        answer = take_answer()
        with Path("requests").open("a") as log:
            print(json.dumps(record), file=log)
        if answer.get("hang_up"):
            return
        if len(sys.argv) > 2:
            status, headers, reply = self.pass_on(body)
        else:
            kind, reply = encode_answer(answer)
            status = answer.get("status", 200)
            headers = {"Content-Type": kind} | answer.get("headers", {})
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(reply))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
