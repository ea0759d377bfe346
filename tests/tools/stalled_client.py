"""stalled_client PORT PATH: sends a GET to loopback, and then stays without reading the reply."""

import signal
import socket
import sys

client = socket.socket()
# The server's send buffer grows with the segment size. With these, a modest reply fills both ends.
client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)
client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
client.connect(("127.0.0.1", int(sys.argv[1])))
client.sendall(f"GET {sys.argv[2]} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
signal.pause()
