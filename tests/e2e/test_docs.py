"""The commands that the manual and --help show work, and the manual's links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, COMMANDS, HAS_VIEWER, ROOT, WHITTLE, launcher, run, whittle
from pages import blocks, commands

TASKS = sorted((ROOT / "docs/tasks").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MESH_NAME = re.compile(r"[^-].*\.(ply|obj|stl|glb|gltf|h5|xdmf|p?vtp)(\.gz)?")
WRITERS = ("simplify", "convert", "hierarchy", "cut", "generate")
SMALL = "5k"  # triangles


def make_input(name, command):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".gz"):
        make_input(name[:-3], command)
        run(["gzip", name[:-3]])
    elif name.endswith(".h5") and command in ("cut", "view", "info"):
        whittle("generate", "body", "for-hierarchy.ply", "--triangles", SMALL)
        whittle("hierarchy", "for-hierarchy.ply", name)
    else:
        whittle("generate", "body", name, "--triangles", SMALL, "--seed", sum(name.encode()))


def scaled_down(words):
    """The same command for this machine: no huge mesh, no fixed port, and no folder outside the test's."""
    words = [word.replace("*", "1") for word in words]
    small = {"--scratch": ".", "--port": "0", "--texels": "40k"}
    if not any("{}" in word for word in words):
        small["--triangles"] = SMALL if words[0] == "generate" else "1k"
    return [small.get(before, word) for before, word in zip([None, *words], words)]


def make_missing_inputs(command, *words):
    paths = [word for before, word in zip(["", *words], words) if MESH_NAME.fullmatch(word) and before != "--heatmap"]
    for name in paths[:-1] if command in WRITERS else paths:
        if not Path(name).exists():
            make_input(name, command)


def run_shown(ranks, command, *words):
    if command == "view" and not HAS_VIEWER:
        pytest.skip("the viewer is not built")
    if command != "view" or "--export" in words or "--help" in words:
        whittle(command, *words, ranks=ranks)
        return
    with subprocess.Popen([*launcher(ranks), WHITTLE, command, *words], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "http://" in server.stdout.readline()
        finally:
            server.terminate()


def run_all_shown(text, prepare=make_missing_inputs):
    shown = [(min(ranks, 2), scaled_down(words)) for ranks, words in commands(text)]
    assert shown
    for ranks, words in shown:
        prepare(*words)
        run_shown(ranks, *words)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(blocks(page, "sh")))], ids=lambda at: at.name)
def test_the_commands_on_a_page_run(page):
    run_all_shown(blocks(page, "sh"))


@pytest.mark.parametrize("page", TASKS, ids=lambda page: page.stem)
def test_a_task_runs_from_an_empty_folder(page):
    if script := blocks(page, "python"):
        script = re.sub(r'triangles="\w+"', f'triangles="{SMALL}"', script)
        run([sys.executable, "-B", "-c", script], env={"PYTHONPATH": str(BUILD / "python")})
    run_all_shown(blocks(page, "sh"), prepare=lambda *words: None)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_in_help_run(command):
    run_all_shown(whittle(*command.split(), "--help").stdout.split("Examples:")[1])


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    for page in PAGES + TASKS:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] + TASKS if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []
