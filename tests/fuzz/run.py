"""Fuzzes the parsers with libFuzzer, one after another. Seeds are the small files that the end-to-end tests make.
Each corpus grows in build/fuzz/corpus, and an input that breaks something is left in build/fuzz/finds."""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"
SAMPLES = BUILD / "samples"
LARGEST_INPUT = 16384
STREAM_OFFSET = 4096  # of a hierarchy's pages in its HDF5 file
SEED_TESTS = "convert|round_trips|ply|obj|stl|gltf|hdf5|xdmf|vtk|off|images|tileset"
USES_A_LIBRARY = "mtllib in.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl glass\nf 1 2 3\nusemtl Straße 1\nf 3 2 1\n"
HAS_ONE_TILE = '{"asset": {"version": "1.0"}, "root": {"content": {"uri": "in.b3dm"}}}'


@dataclass(frozen=True)
class Parser:
    seeds: str  # a pattern for the samples' names
    options: tuple[str, ...]  # see files.c
    program: str = "fuzz_files"
    neighbours: str = ""  # a pattern for the files beside a sample that it may refer to


PARSERS = {
    "ply": Parser("*.ply", ("--file=in.ply", "--write=out.ply")),
    "obj": Parser("*.obj", ("--file=in.obj", "--write=out.obj")),
    "mtl": Parser("*.mtl", ("--file=in.mtl", "--open=library.obj", "--write=out.obj")),
    "stl": Parser("*.stl", ("--file=in.stl", "--write=out.stl")),
    "gzip": Parser("*.gz", ("--file=in.stl.gz",)),
    "glb": Parser("*.glb", ("--file=in.glb", "--write=out.glb")),
    "gltf": Parser("*.gltf", ("--file=in.gltf", "--write=out.obj"), neighbours="*.bin"),
    "xdmf": Parser("*.x*mf", ("--file=in.xdmf",), neighbours="*.h5"),
    "tileset": Parser("tileset.json", ("--file=in.json",), neighbours="*.[gb][l3]*"),
    "b3dm": Parser("*.b3dm", ("--file=in.b3dm", "--open=one-tile.json")),
    "vtp": Parser("*.vt[pu]", ("--file=in.vtp", "--write=out.vtp")),
    "pvtp": Parser("*.pvtp", ("--file=in.pvtp",), neighbours="*.vtp"),
    "vtk": Parser("*.vtk", ("--file=in.vtk", "--write=out.vtp")),
    "off": Parser("*.off", ("--file=in.off", "--write=out.ply")),
    "images": Parser("*.image", (), "fuzz_images"),
    "pages": Parser("*.pages", (), "fuzz_pages"),
}


def is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= LARGEST_INPUT


def make_samples() -> None:
    tests = [path for path in (ROOT / "tests/e2e").glob("test_*.py") if re.search(SEED_TESTS, path.name)]
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider"]
    subprocess.run([*pytest, f"--basetemp={SAMPLES}", *map(str, tests)])
    small = (path for path in sorted(SAMPLES.rglob("out.ply")) if is_small(path))
    for mesh in {path.read_bytes().split(b"end_header")[0]: path for path in small}.values():
        built = SAMPLES / "hierarchy.h5"
        for textures in ("keep", "bake"):
            words = [str(ROOT / "build/whittle"), "hierarchy", str(mesh), str(built), "--textures", textures]
            if subprocess.run(words, capture_output=True).returncode == 0:
                mesh.with_suffix(f".{textures}.pages").write_bytes(built.read_bytes()[STREAM_OFFSET:][:LARGEST_INPUT])


def prepare(parser: Parser, corpus: Path, folder: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    (folder / "library.obj").write_text(USES_A_LIBRARY)
    (folder / "one-tile.json").write_text(HAS_ONE_TILE)
    for sample in sorted(SAMPLES.rglob(parser.seeds)):
        if is_small(sample):
            data = sample.read_bytes()
            (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
            for neighbour in sample.parent.glob(parser.neighbours) if parser.neighbours else ():
                shutil.copy(neighbour, folder)


def fuzz(name: str, seconds: int) -> bool:
    parser, corpus, log = PARSERS[name], BUILD / "corpus" / name, BUILD / f"{name}.log"
    (BUILD / "finds").mkdir(exist_ok=True)
    limits = [f"-max_total_time={seconds}", f"-max_len={LARGEST_INPUT}", "-timeout=60", "-malloc_limit_mb=512"]
    limits.append("-entropic_scale_per_exec_time=1")  # or the few slow seeds take all the time
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, log.open("w") as output:
        prepare(parser, corpus, Path(folder))
        words = [str(BUILD / parser.program), *parser.options, *limits, f"-artifact_prefix={BUILD}/finds/{name}-"]
        clean = subprocess.run([*words, "-print_final_stats=1", str(corpus)], cwd=folder, stderr=output).returncode == 0
    told = log.read_text(errors="replace")
    runs, edges = (["0", *re.findall(pattern, told)][-1] for pattern in (r"executed_units: (\d+)", r"cov: (\d+)"))
    verdict = f"nothing found in {seconds} s" if clean else f"FAILED; see {log}"
    print(f"{name}: {runs} runs, {edges} edges, {verdict}", flush=True)
    return clean


def main() -> int:
    arguments = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    arguments.add_argument("parsers", nargs="*", metavar="PARSER", help=f"of {', '.join(PARSERS)}; all by default")
    arguments.add_argument("--seconds", type=int, default=300, help="for each parser")
    arguments.add_argument("--reseed", action="store_true", help="run the tests again for seeds")
    given = arguments.parse_args()
    if unknown := set(given.parsers) - set(PARSERS):
        arguments.error(f"no such parser: {', '.join(unknown)}")
    if given.reseed or not SAMPLES.exists():
        make_samples()
    return 0 if all([fuzz(name, given.seconds) for name in given.parsers or PARSERS]) else 1


if __name__ == "__main__":
    sys.exit(main())
