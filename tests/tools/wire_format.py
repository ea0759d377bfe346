"""Reads protocol buffers without their schema, for the stand-in servers."""

from collections import defaultdict
from typing import Any

FIXED_64 = 1


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields_of(data: bytes) -> dict[int, list[Any]]:
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = (8, at) if key & 7 == FIXED_64 else take_varint(data, at)
        fields[key >> 3].append(data[at : at + value] if key & 7 else value)
        at += value if key & 7 else 0
    return fields
