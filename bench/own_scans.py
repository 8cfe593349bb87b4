"""The user's own scans, from --scans, in the plain form that every peer's driver reads."""

import hashlib
import re
import sys
from functools import cache, partial
from pathlib import Path

from measuring import WHITTLE, Bench, cached, generated, measure_once

MESH_NAME = re.compile(r"(?i).*\.(ply|obj|stl|off|glb|gltf|h5|hdf5|xdmf|xmf|p?vt[pu]|vtk)(\.gz)?")


def write_bare(scan: Path, path: Path) -> None:
    """STL holds positions alone, as floats, and reading it welds the seams that would hold a peer back."""
    measure_once((WHITTLE, "convert", scan, "bare.stl", "--recenter"), 0)
    measure_once((WHITTLE, "convert", "bare.stl", path), 0)
    Path("bare.stl").unlink()


def fingerprint(scan: Path) -> str:
    files = sorted(scan.iterdir()) if scan.is_dir() else [scan]
    facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


@cache
def own_scans(folder: Path) -> dict[str, Path]:
    """Each mesh file is a scan, and so is each inner folder, whose files are its tiles."""
    scans = {}
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or not (entry.is_dir() or MESH_NAME.fullmatch(entry.name)):
            continue
        try:
            scans[entry.name] = cached(f"own-{fingerprint(entry)}.ply", partial(write_bare, entry))
        except RuntimeError as failure:
            print(f"Leaving out {entry.name}: {str(failure).splitlines()[-1]}", file=sys.stderr)
    if not scans:
        sys.exit(f"{folder} has no mesh that whittle can read")
    return scans


def scans_or_generated(bench: Bench, triangles: float, *kinds: str) -> dict[str, Path]:
    """By name."""
    return own_scans(bench.scans) if bench.scans else {kind: generated(kind, bench.size(triangles)) for kind in kinds}
