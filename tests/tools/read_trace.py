"""Prints a Perfetto trace's counters as JSON, read with Perfetto's own schema.

Each is keyed "GROUP/COUNTER", and has the area under it and the time at each level.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def main() -> None:
    trace = Trace()
    trace.ParseFromString(Path(sys.argv[1]).read_bytes())
    names: dict[int, str] = {}
    points: dict[str, list[tuple[int, float]]] = {}
    for packet in trace.packet:
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            names[track.uuid] = track.name
            if track.HasField("counter"):
                names[track.uuid] = f"{names[track.parent_uuid]}/{track.name}"
        elif packet.track_event.type == TrackEvent.TYPE_COUNTER:
            event = packet.track_event
            points.setdefault(names[event.track_uuid], []).append(
                (packet.timestamp, event.double_counter_value)
            )
    counters = {}
    for name, series in points.items():
        spans = [(value, (end - at) / 1e9) for (at, value), (end, _) in pairwise(series)]
        counters[name] = {
            "points": len(series),
            "area": sum(value * seconds for value, seconds in spans),
            "seconds_at": [
                sum(seconds for value, seconds in spans if round(value) == level)
                for level in range(9)
            ],
            "least": min(value for _, value in series),
            "last": series[-1][1],
        }
    json.dump(counters, sys.stdout)


main()
