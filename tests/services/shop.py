"""A Flask service, for gunicorn. Run by itself, `shop.py SOCKET` keeps that busy."""

import hashlib
import random
import re
import socket
import sqlite3
import sys
import zlib
from dataclasses import asdict, dataclass

from flask import Flask, jsonify, render_template_string, request

app = Flask(__name__)
PAGE = """<ul>{% for item in items %}
<li>{{ item.name | title }}: {{ '%.2f' | format(item.price) }}</li>{% endfor %}</ul>"""


@dataclass
class Item:
    name: str
    price: float


def load_items(seed):
    draw = random.Random(seed)
    with sqlite3.connect(":memory:") as store:
        store.execute("create table items (name, price)")
        rows = [(f"item {draw.randrange(500)}", draw.random() * 90) for _ in range(100)]
        store.executemany("insert into items values (?, ?)", rows)
        return [Item(*row) for row in store.execute("select * from items order by name")]


def score(item):
    return sum(int(digit) ** 2 for digit in re.findall(r"\d", item.name)) / (1 + item.price)


@app.get("/items")
def items():
    ranked = sorted(load_items(request.args["seed"]), key=score)
    return jsonify([asdict(item) for item in ranked])


@app.get("/page")
def page():
    text = render_template_string(PAGE, items=load_items(request.args["seed"])).encode()
    return zlib.compress(text), {"ETag": hashlib.sha256(text).hexdigest()}


def keep_busy(path):
    for number in range(sys.maxsize):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(path)
            route = "page" if number % 3 else "items"
            client.sendall(f"GET /{route}?seed={number} HTTP/1.0\r\n\r\n".encode())
            with client.makefile("rb") as reply:
                assert reply.read().startswith(b"HTTP/1.0 200")
        if number == 100:
            print("serving", flush=True)


if __name__ == "__main__":
    keep_busy(sys.argv[1])
