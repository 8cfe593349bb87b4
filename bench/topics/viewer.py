"""The viewer in headless Chromium: data before the first picture, and culling 50,000 instances beside three.js."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import ROOT, WHITTLE, Bench, cached, generated, measure_once, short_count, table
from scans import textured_hierarchy

SCAN_TRIANGLES = 100e6
INSTANCES = 50_000


def in_browser(*words: object) -> Any:
    return json.loads(measure_once(("node", ROOT / "viewer/bench/drive.js", *words), 0).stdout)


def plain_hierarchy(triangles: int) -> Path:
    return cached(
        f"body-{triangles}-hierarchy.h5",
        lambda path: measure_once((WHITTLE, "hierarchy", generated("body", triangles), path), 0),
    )


def streaming_rows(bench: Bench) -> Iterator[list[object]]:
    triangles = bench.size(SCAN_TRIANGLES)
    for name, make in (("plain", plain_hierarchy), ("textured", textured_hierarchy)):
        if not re.search(bench.rows, f"streaming {name}"):
            continue
        hierarchy = make(triangles)
        result = in_browser("streaming", hierarchy)
        first, colored, sharp = result["first"], result.get("colored"), result["sharp"]
        row: list[object] = [f"{name}, {short_count(triangles)}", hierarchy.stat().st_size / 1e6]
        row += [first["pageBytes"] / 1e6, first["bytes"] / 1e6, colored["bytes"] / 1e6 if colored else ""]
        yield [*row, sharp["bytes"] / 1e6, short_count(sharp["triangles"]), int(sharp["drawCalls"])]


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
    if any(re.search(bench.rows, f"streaming {name}") for name in ("plain", "textured")):
        header = ["Scan", "File, MB", "The page, MB", "Before the first picture, MB", "Until in colour, MB"]
        header += ["Until sharp, MB", "Triangles drawn", "Draw calls"]
        table("Streaming a scan into 640 × 480 pixels", header, streaming_rows(bench))
    if re.search(bench.rows, "instances"):
        header = ["Drawn as", "In view", "Culling, ms", "Speed", "Whole update, ms", "Draw calls", "Of three.js's"]
        table(f"{INSTANCES:,} instances under a turning camera", header, instance_rows())
