"""The viewer in headless Chromium: data before the first picture, and culling 50,000 instances beside three.js."""

import json
import re
from collections.abc import Iterator
from typing import Any

from measuring import ROOT, WHITTLE, Bench, cached, generated, measure_once, short_count, table

SCAN_TRIANGLES = 100e6
INSTANCES = 50_000


def in_browser(*words: object) -> Any:
    return json.loads(measure_once(("node", ROOT / "viewer/bench/drive.js", *words), 0).stdout)


def streaming_rows(triangles: int) -> Iterator[list[object]]:
    hierarchy = cached(
        f"body-{triangles}-hierarchy.h5",
        lambda path: measure_once((WHITTLE, "hierarchy", generated("body", triangles), path), 0),
    )
    result = in_browser("streaming", hierarchy)
    megabytes = [size / 1e6 for size in (hierarchy.stat().st_size, result["first"]["bytes"], result["sharp"]["bytes"])]
    yield [short_count(triangles), *megabytes, short_count(result["sharp"]["triangles"])]


def instance_rows() -> Iterator[list[object]]:
    source = generated("body", 2000)
    measure_once((WHITTLE, "simplify", source, "level-{}.glb", "--ratio", "30%,10%,2%"), 0)
    measure_once((WHITTLE, "hierarchy", source, "model.h5"), 0)
    rows = in_browser("instances", INSTANCES, "model.h5", *(f"level-{level}.glb" for level in range(3)))
    for row in rows:
        cull, calls = row["cullMilliseconds"], row["drawCalls"]
        speed, share = rows[0]["cullMilliseconds"] / cull, calls / rows[0]["drawCalls"]
        yield [row["name"], row["instances"], cull, speed, row.get("updateMilliseconds", ""), calls, f"{share:.2%}"]


def run(bench: Bench) -> None:
    if re.search(bench.rows, "streaming"):
        header = ["Triangles", "File, MB", "Before the first picture, MB", "Until sharp, MB", "Triangles drawn"]
        table("Streaming a scan into 640 × 480 pixels", header, streaming_rows(bench.size(SCAN_TRIANGLES)))
    if re.search(bench.rows, "instances"):
        header = ["Drawn as", "In view", "Culling, ms", "Speed", "Whole update, ms", "Draw calls", "Of three.js's"]
        table(f"{INSTANCES:,} instances under a turning camera", header, instance_rows())
