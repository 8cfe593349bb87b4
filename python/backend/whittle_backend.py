"""The build backend (PEP 517): CMake builds, and this packs what it installs.

It uses only the standard library, since a fresh environment has no `wheel`, and from Python 3.12 no `setuptools`.
"""

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

import whittle_stubs

ROOT = Path(__file__).resolve().parents[2]
((VERSION, SUMMARY),) = re.findall(r'VERSION (\S+) DESCRIPTION "(.*?)"', (ROOT / "CMakeLists.txt").read_text("utf-8"))
NAME = f"whittle-{VERSION}"
TAG = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
METADATA = f"""\
Metadata-Version: 2.1
Name: whittle
Version: {VERSION}
Summary: {SUMMARY}
Requires-Python: >=3.10
Requires-Dist: numpy>=1.21
Provides-Extra: mpi
Requires-Dist: mpi4py; extra == "mpi"
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: whittle_backend\nRoot-Is-Purelib: false\nTag: {TAG}\n"


def cmake(*words: object) -> None:
    if not shutil.which("cmake") or subprocess.run(["cmake", *map(str, words)]).returncode:
        sys.exit("CMake is missing, or has failed above. docs/python.md lists the packages that the build needs.")


def compile_and_stage(build: Path, stage: Path) -> None:
    options = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    cmake("-S", ROOT, "-B", build, "--log-level=WARNING", *options)
    cores = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
    cmake("--build", build, "--target", "whittle_wheel", "--parallel", cores)
    cmake("--install", build, "--component", "wheel", "--prefix", stage, "--strip")


def pack(stage: Path, wheel: Path) -> None:
    record_name, record = f"{NAME}.dist-info/RECORD", ""
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(filter(Path.is_file, stage.rglob("*"))):
            name, content = path.relative_to(stage).as_posix(), path.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(content)}\n"
            archive.write(path, name)
        archive.writestr(record_name, f"{record}{record_name},,\n")


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(METADATA)
    (folder / "WHEEL").write_text(WHEEL)
    return folder.name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    wheel = Path(wheel_directory, f"{NAME}-{TAG}.whl")
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder, "stage")
        compile_and_stage(ROOT / (os.environ.get("WHITTLE_BUILD_DIR") or Path(folder, "build")), stage)
        whittle_stubs.write_stubs(stage / "whittle")
        prepare_metadata_for_build_wheel(str(stage))
        pack(stage, wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The files that git tracks, so it needs a checkout."""
    tracked = subprocess.run(["git", "-C", ROOT, "ls-files", "-z"], check=True, stdout=subprocess.PIPE).stdout
    sdist = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(sdist, "w:gz") as archive, tempfile.TemporaryDirectory() as folder:
        for name in os.fsdecode(tracked).split("\0")[:-1]:
            archive.add(ROOT / name, f"{NAME}/{name}")
        archive.add(Path(folder, prepare_metadata_for_build_wheel(folder), "METADATA"), f"{NAME}/PKG-INFO")
    return sdist.name
