"""The commands that the manual and --help show work, and the manual's links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import COMMANDS, HAS_VIEWER, ROOT, WHITTLE, launcher, run, whittle

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND_LINE = re.compile(r"^ *(?:\$ )?(?:mpirun -n (\d+) )?(?:build/)?whittle ([a-z].*)$", re.MULTILINE)
MESH_NAME = re.compile(r"[^-].*\.(ply|obj|stl|glb|gltf|h5|xdmf|p?vtp)(\.gz)?")
WRITERS = ("simplify", "convert", "hierarchy", "cut", "generate")


def shell_blocks(page):
    return "\n".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


def make_input(name, command):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".gz"):
        make_input(name[:-3], command)
        run(["gzip", name[:-3]])
    elif name.endswith(".h5") and command in ("cut", "view", "info"):
        whittle("generate", "body", "for-hierarchy.ply", "--triangles", "20k")
        whittle("hierarchy", "for-hierarchy.ply", name)
    else:
        whittle("generate", "body", name, "--triangles", "20k", "--seed", sum(name.encode()))


def scaled_down(words):
    """The same command for this machine: no huge mesh, no fixed port, and no folder outside the test's."""
    words = [word.replace("*", "1") for word in words]
    small = {"--scratch": ".", "--port": "0", **({"--triangles": "20k"} if words[0] == "generate" else {})}
    return [small.get(before, word) for before, word in zip([None, *words], words)]


def run_shown(ranks, line):
    command, *words = scaled_down(shlex.split(line, comments=True))
    if command == "view" and not HAS_VIEWER:
        pytest.skip("the viewer is not built")
    paths = [word for before, word in zip(["", *words], words) if MESH_NAME.fullmatch(word) and before != "--heatmap"]
    for name in paths[:-1] if command in WRITERS else paths:
        if not Path(name).exists():
            make_input(name, command)
    if command != "view" or "--export" in words or "--help" in words:
        whittle(command, *words, ranks=ranks)
        return
    with subprocess.Popen([*launcher(ranks), WHITTLE, command, *words], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "http://" in server.stdout.readline()
        finally:
            server.terminate()


def run_all_shown(text):
    for ranks, line in COMMAND_LINE.findall(text.replace("\\\n", " ")):
        run_shown(min(int(ranks or 0), 2), line)


SHOWN = {page.name: shell_blocks(page) for page in PAGES if COMMAND_LINE.search(shell_blocks(page))}


@pytest.mark.parametrize("page", SHOWN)
def test_the_commands_on_a_page_run(page):
    run_all_shown(SHOWN[page])


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_in_help_run(command):
    examples = whittle(*command.split(), "--help").stdout.split("Examples:")[1]
    assert COMMAND_LINE.search(examples)
    run_all_shown(examples)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
