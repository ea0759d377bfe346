"""unruly_server PORT: an HTTP server on loopback that misbehaves as the file ./manner says.

It adds a line to ./requests-PORT for each request, with the manner in which it answered.
"""

import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# What it sends at first, and what it then repeats until the client leaves.
MANNERS = {
    "well": (b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", None),
    "hangs-up": (b"", None),
    "babbles": (b"\x00\xff\x1b[2J\r\n\r\n", None),
    "silent": (b"", b""),
    "drips-headers": (b"HTTP/1.1 503 Busy\r\nX-Slow: ", b"x"),
    "drips-body": (b"HTTP/1.1 503 Busy\r\nContent-Length: 99999\r\n\r\n", b"x"),
    "floods": (b"HTTP/1.0 503 Busy\r\n\r\n", b"x" * 2**22),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        manner = Path("manner").read_text().strip()
        with Path(f"requests-{sys.argv[1]}").open("a") as log:
            print(manner, file=log)
        first, repeated = MANNERS[manner]
        with suppress(ConnectionError):
            self.wfile.write(first)
            while repeated is not None:
                self.wfile.write(repeated)
                time.sleep(0.2)

    def do_PUT(self) -> None:
        self.do_POST()


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
