"""Generated scans with textures, which several topics share."""

from pathlib import Path

from measuring import DATA, WHITTLE, Bench, cached, measure_once

HUGE_TRIANGLES, HUGE_TEXELS, HUGE_BUDGET = 100e6, 2e9, 4 << 30
LEAST_BUDGET = 256 << 20  # for scaled runs
GIB = 1 << 30


def generate(path: Path, triangles: int, texels: int) -> None:
    measure_once((WHITTLE, "generate", "scan", path, "-t", triangles, "--texels", texels, "--memory", "4G"), 0)


def textured_scan(triangles: int, texels: int) -> Path:
    return cached(f"scan-{triangles}-{texels}.ply", lambda path: generate(path, triangles, texels))


def hierarchy_path(triangles: int) -> Path:
    return DATA / f"textured-{triangles}.h5"


def textured_hierarchy(triangles: int) -> Path:
    """Of a generated scan that is as densely textured as the huge one."""

    def make(path: Path) -> None:
        source = textured_scan(triangles, int(triangles * HUGE_TEXELS / HUGE_TRIANGLES))
        measure_once((WHITTLE, "hierarchy", source, path, "--memory", HUGE_BUDGET, "--scratch", path.parent), 0)

    return cached(hierarchy_path(triangles).name, make)


def decoding_seconds(bench: Bench, source: Path) -> float:
    """Shrinking the images to almost nothing decodes each once, and the plain conversion is taken off."""
    words = ("simplify", source, "kept.h5", "--ratio", "100%", "--jobs", 2)
    return bench.whittle(*words, "--texels", 1000, ranks=0).seconds - bench.whittle(*words, ranks=0).seconds
