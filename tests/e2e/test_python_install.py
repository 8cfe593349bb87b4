"""pip, in a fresh environment and with no index. It reuses this build's objects, so nothing is compiled again."""

import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, HAS_VIEWER, ROOT, run, whittle

CLEAN = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1", "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The environment sees the system's numpy and pip."""
    folder = tmp_path_factory.mktemp("pip")
    run([sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder])
    options = "--no-build-isolation --no-index --no-cache-dir --disable-pip-version-check".split()
    run([folder / "bin/python", "-m", "pip", "install", *options, ROOT], env={**CLEAN, "WHITTLE_BUILD_DIR": str(BUILD)})
    return folder / "bin"


def test_the_module_and_the_command_are_installed(programs):
    script = "import whittle; whittle.generate('body', triangles=900).save('in.ply'); print(whittle.__file__)"
    assert run([programs / "python", "-c", script], env=CLEAN).stdout.startswith(str(programs.parent))
    run([programs / "whittle", "simplify", "in.ply", "installed.ply", "--ratio", 0.5])
    whittle("simplify", "in.ply", "built.ply", "--ratio", 0.5)
    assert Path("installed.ply").read_bytes() == Path("built.ply").read_bytes()
    for binary in (programs / "whittle", *programs.parent.rglob("*.so")):
        assert not binary.is_symlink() and str(BUILD) not in run(["objdump", "-p", binary]).stdout
    if HAS_VIEWER:
        run([programs / "whittle", "view", "in.ply", "--export", "site"])


def test_type_checkers_know_the_keywords(programs):
    Path("user.py").write_text("""import whittle
mesh: whittle.Mesh = whittle.simplify("in.ply", ratio=0.1, textures="keep", keep_topology=True)
report: whittle.Report = whittle.simplify(mesh, "lod_{}.ply", triangles=[100, "1k"], scratch="here")
whittle.load("in.ply", recentre=True)
mesh.save("out.glb", normals="flat")
""")
    # Following numpy's own stubs would take most of this file's time.
    Path("mypy.ini").write_text("[mypy]\ncache_dir = /dev/null\n[mypy-numpy.*]\nfollow_imports = skip\n"
                                "follow_imports_for_stubs = True\n")
    faults = run([programs / "python", "-m", "mypy", "user.py"], status=1, env=CLEAN).stdout.splitlines()
    faults = [line for line in faults if "error:" in line]
    assert [line.split(":")[1] for line in faults] == ["4", "5"] and "recentre" in faults[0] and "flat" in faults[1]


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="it needs a checkout")
def test_the_source_archive_has_what_the_build_needs():
    script = "import whittle_backend; print(whittle_backend.build_sdist('.'))"
    made = run([sys.executable, "-c", script], env={**CLEAN, "PYTHONPATH": str(ROOT / "python/backend")}).stdout
    with tarfile.open(made.strip()) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"PKG-INFO", "pyproject.toml", "CMakeLists.txt", "python/whittle/py.typed", "app/main.c"} <= names
