"""The installed package, and other projects that build against whittle."""

import os
import re
import shutil
from pathlib import Path

import meshes
import pytest
from harness import BUILD, HAS_MPI, HAS_VIEWER, ROOT, launcher, run, whittle

SOURCES = shutil.ignore_patterns(".git", "build", "build-*", "node_modules")
needs_debian = pytest.mark.skipif(not os.path.exists("/etc/debian_version"), reason="it needs Debian or Ubuntu")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, to show that nothing in it depends on where it lies."""
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


def cmake_text():
    return "".join(path.read_text() for path in (ROOT / "cmake").glob("*.cmake"))


def library_folder(prefix):
    return next(prefix.glob("lib*/**/libwhittle.so")).parent


def build_and_run_examples(source, *options, examples="."):
    run(["cmake", "-G", "Ninja", "-S", source, "-B", "build", *options])
    run(["cmake", "--build", "build"], timeout=800)
    assert re.match(r"(99[89]|1000) triangles", run([Path("build", examples, "simplify_arrays")]).stdout)


def test_the_installed_program_runs_the_main_job(prefix):
    meshes.write_ply("in.ply", meshes.torus(150))
    run([*launcher(2), prefix / "bin/whittle", "simplify", "in.ply", "out.ply", "--ratio", "1%"])
    assert len(meshes.read_ply("out.ply").faces) == 450


@pytest.mark.skipif(not HAS_VIEWER, reason="the viewer is not built")
def test_the_installed_program_finds_its_viewer(prefix):
    run([prefix / "bin/whittle", "view", meshes.write_ply("in.ply", meshes.torus(20)), "--export", "site"])
    assert Path("site/index.html").exists()


def test_the_manual_and_scripts_are_installed(prefix):
    assert r"\-\-ratio" in (prefix / "share/man/man1/whittle-simplify.1").read_text()
    assert (prefix / "share/man/man1/whittle.1").exists()
    assert (prefix / "share/bash-completion/completions/whittle").exists()
    for script in (ROOT / "cluster-scripts").glob("*"):
        assert (prefix / "share/whittle/cluster-scripts" / script.name).exists()


def test_one_target_builds_all_that_is_installed():
    """`./dev build` builds that target, and the viewer."""
    installed = re.findall(rf'"{BUILD}/([^"]+)"', (BUILD / "cmake_install.cmake").read_text())
    targets = run(["ninja", "-C", BUILD, "-t", "targets", "all"]).stdout
    made = set(re.findall(r"^(\S+): (?!RERUN)", targets, re.MULTILINE))
    commands = run(["ninja", "-C", BUILD, "-t", "commands", "whittle_installed"]).stdout
    needed = [name for name in installed if name in made and not name.startswith("viewer/")]
    assert "libwhittle_cut.so" in needed and [name for name in needed if name not in commands] == []


@needs_debian
def test_cmake_looks_for_every_library_header():
    folders = "src app pipeline hierarchy compare bake simplify merge load partition".split()
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]*")]
    included = set(re.findall(r"^#include <(\w+)[./]", "".join(path.read_text() for path in sources), re.MULTILINE))
    system = run(["dpkg-query", "--listfiles", "libc6-dev", "linux-libc-dev"]).stdout
    foreign = {name for name in included if not re.search(rf"/{name}(\.h)?$", system, re.MULTILINE)}
    compilers = {"stdbool", "stddef", "stdarg", "stdatomic", "float", "immintrin", "sanitizer", "whittle"}
    compilers.add("arm_neon")
    foreign.discard("jerror")  # it comes with jpeglib.h
    sought = " ".join(re.findall(r"^ *\w*(?:find|check_modules)\w*\(.*", cmake_text(), re.MULTILINE)).lower()
    assert "cglm" in foreign and [name for name in foreign - compilers if name.lower() not in sought] == []


def test_the_libraries_export_their_headers_and_nothing_else(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/whittle").iterdir())
    declared = set(re.findall(r"^WHITTLE_API [^(;]*?(\w+)\(", headers, re.MULTILINE))
    libraries = [library_folder(prefix) / name for name in ("libwhittle.so", "libwhittle_cut.so")]
    exported = set(re.findall(r"^\w+ \w (\S+)", run(["nm", "-D", "--defined-only", *libraries]).stdout, re.MULTILINE))
    assert exported == declared and all(name.startswith("whittle_") for name in exported)


def test_the_libraries_neither_exit_nor_print(prefix):
    used = run(["nm", "-D", "--undefined-only", library_folder(prefix) / "libwhittle.so"]).stdout
    assert not re.findall(r" (exit|_exit|stdout|stderr|puts|printf|perror|MPI_Abort|MPI_Init)\b", used)


def test_the_runtime_needs_only_the_c_library(prefix):
    needed = re.findall(r"NEEDED +(\w+)", run(["objdump", "-p", library_folder(prefix) / "libwhittle_cut.so"]).stdout)
    assert "libc" in needed and set(needed) <= {"libc", "libm"}


def test_each_header_stands_alone_in_c_and_cpp(prefix):
    headers = sorted((prefix / "include/whittle").iterdir())
    for language in (["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]):
        run([*language, "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", *headers])
    reached = run(["cc", "-M", prefix / "include/whittle/whittle.h"]).stdout
    assert all(header.name in reached for header in headers)


def pkg_config(prefix, *options):
    env = {"PKG_CONFIG_PATH": f"{library_folder(prefix)}/pkgconfig"}
    return [*run(["pkg-config", *options, "whittle"], env=env).stdout.split(), f"-Wl,-rpath,{library_folder(prefix)}"]


def test_every_public_struct_has_its_layout_pinned(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/whittle").iterdir())
    pinned = re.findall(r"^PIN\((\w+),", (ROOT / "tests/unit/test_interface.c").read_text(), re.MULTILINE)
    assert set(re.findall(r"typedef (?:struct|union) (\w+) {", headers)) == set(pinned)


def test_programs_built_against_the_first_layout_do_not_load_this_one(prefix):
    for name in ("libwhittle.so", "libwhittle_cut.so"):
        assert re.search(rf"SONAME +{name}\.1\n", run(["objdump", "-p", library_folder(prefix) / name]).stdout)
    assert not list(library_folder(prefix).glob("*.so.0.1*"))


def test_fortran_passes_its_communicator(prefix):
    launch, source = launcher(2), prefix / "share/doc/whittle/examples/mpi_fortran.f90"
    run(["mpifort", "-std=f2008", "-Wall", "-Werror", source, *pkg_config(prefix, "--libs")])
    meshes.write_ply("in.ply", meshes.torus(100))
    assert run([*launch, "./a.out", "in.ply", "fortran.ply"]).stdout == "2000 triangles from 2 ranks\n"
    whittle("simplify", "in.ply", "command.ply", "--ratio", 0.1)
    assert Path("fortran.ply").read_bytes() == Path("command.ply").read_bytes()
    assert run([*launch, "./a.out", "absent.ply", "out.ply"], status=1).stderr.count("absent.ply: cannot open") == 1


def test_pkg_config_links_a_cpp_program(prefix):
    Path("user.cpp").write_text("#include <whittle/whittle.h>\nint main() { whittle_mesh m{}; whittle_mesh_free(&m); }")
    run(["c++", "user.cpp", *pkg_config(prefix, "--cflags", "--libs")])
    run(["./a.out"])


def test_find_package(prefix):
    build_and_run_examples(prefix / "share/doc/whittle/examples", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_missing_mpi_names_the_option():
    done = run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"], status=1)
    assert "-DWHITTLE_MPI=OFF" in done.stderr


def test_fetch_content_without_mpi():
    origin = Path(shutil.copytree(ROOT, "origin", ignore=SOURCES)).resolve()
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=no"]
    for words in ("init -b main", "add --all", "commit -m test"):
        run([*git, *words.split()])
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        include(FetchContent)
        FetchContent_Declare(whittle GIT_REPOSITORY file://{origin} GIT_TAG main)
        FetchContent_MakeAvailable(whittle)
        add_subdirectory(origin/examples examples)""")
    build_and_run_examples(".", "-DWHITTLE_MPI=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", examples="examples")
    assert "libmpi" not in run(["ldd", "build/examples/simplify_arrays", "build/_deps/whittle-build/whittle"]).stdout


@needs_debian
def test_the_debian_package_names_its_dependencies():
    run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd()], timeout=600)
    (package,) = Path().glob("whittle_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert all(name in depends for name in ("libmetis", "libhdf5", "libjansson"))
    assert ("libopenmpi" in depends) == HAS_MPI and "-bin" not in depends
    assert "./usr/bin/whittle\n" in run(["dpkg-deb", "--contents", package]).stdout
