"""Usage, messages and --report, which all commands share."""

import json
import os
import re
from pathlib import Path

import meshes
import pytest
from harness import COMMANDS, ROOT, WHITTLE, launcher, refusal, run, whittle

GENERATE = ("generate", "terrain", "out.ply", "--triangles", 200)


@pytest.mark.parametrize("ranks", [0, 3])
def test_version_and_help_are_printed_once(ranks):
    assert re.fullmatch(r"whittle \d+\.\d+\.\d+\n", whittle("--version", ranks=ranks).stdout)
    overview = whittle("--help", ranks=ranks).stdout
    assert overview.count("Usage:") == 1
    assert "simplify" in overview.split("Commands:")[1].split("Options:")[0]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example(command):
    text = whittle(command, "--help").stdout
    assert f"whittle {command} " in text.split("Examples:")[1]
    assert "too few arguments" in refusal(command, status=2)


def test_no_arguments_give_help_and_bad_usage():
    assert "Commands:" in whittle(status=2).stderr


@pytest.mark.parametrize("ranks", [0, 3])
def test_bad_usage_is_told_once(ranks):
    assert "'shrink'" in refusal("shrink", status=2, ranks=ranks)
    assert "--fast" in refusal(*GENERATE, "--fast", status=2, ranks=ranks)
    assert "too many" in refusal(*GENERATE, "more.ply", status=2, ranks=ranks)


@pytest.mark.parametrize(
    "option, texts",
    [
        ("--triangles", ["0", "-5", "1.5", "10x", "1kk", "nan", "1e30", "", "5%"]),
        ("--ratio", ["0", "5", "101%", "-1%", "1%%", "inf"]),
        ("--memory", ["0", "lots", "-1G", "1X"]),
        ("--jobs", ["0", "-1", "1.5", "100000"]),
    ],
)
def test_bad_values_are_named(option, texts):
    for text in texts:
        message = refusal("simplify", "in.ply", "out.ply", f"{option}={text}", status=2)
        assert option in message and f"'{text}'" in message


@pytest.mark.parametrize("text, count", [("1.8k", 1800), ("0.02M", 20000), ("2e4", 20000), ("5K", 5000)])
def test_counts_take_suffixes(text, count):
    whittle("generate", "terrain", "out.ply", "--triangles", text, "--memory", "1.5GiB")
    assert len(meshes.read_ply("out.ply").faces) == count


def test_the_summary_goes_to_standard_error_once():
    done = whittle("generate", "terrain", "out.ply", "-t", 1800, ranks=2)
    assert done.stdout == ""
    assert re.fullmatch(r"out\.ply: 1,800 triangles \([\d.]+ s, 2 ranks, [\d.]+ MiB of memory\)\n", done.stderr)
    assert whittle(*GENERATE, "--quiet").stderr == ""


def test_a_report_never_replaces_a_mesh():
    meshes.write_ply("in.ply", meshes.torus(4))
    for name in ("./in.ply", "out.ply"):
        assert "also one of the meshes" in refusal("convert", "in.ply", "out.ply", "--report", name, ranks=2)
    assert "must end in .json" in refusal("convert", "in.ply", "out.ply", "--report", "./out.ply")
    os.symlink("out.ply", "link.json")
    whittle("convert", "in.ply", "out.ply", "--report", "link.json", status=1)
    assert len(meshes.read_ply("in.ply").faces) == len(meshes.read_ply("out.ply").faces) == 32


def test_an_unwritable_report_is_refused_before_the_work():
    assert "nowhere/report.json" in refusal(*GENERATE, "--report", "nowhere/report.json", ranks=2)


def test_a_report_on_a_full_disk_fails():
    assert "No space left" in whittle(*GENERATE, "--report", "/dev/full", status=1).stderr


def test_the_report_has_times_balance_and_memory():
    run([*launcher(3), WHITTLE, *GENERATE, "--report", "report.json"])
    report = json.loads(Path("report.json").read_text())
    assert (report["command"], report["ranks"], report["output_triangles"]) == ("generate", 3, 200)
    assert 1e6 < report["largest_rank_peak_bytes"] < report["peak_bytes"] <= 3 * report["largest_rank_peak_bytes"]
    (stage,) = report["stages"]
    assert stage["least_busy_seconds"] <= stage["most_busy_seconds"] <= stage["seconds"] <= report["seconds"]


def test_bash_completion():
    def choices(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _whittle "$1"; echo "${COMPREPLY[@]}"'
        return run(["bash", "-c", script, ROOT / "cmake/package/completion.bash", WHITTLE, *words]).stdout.split()

    assert choices("") == sorted(COMMANDS)
    assert choices("--ver") == ["--version"]
    assert choices("simplify", "in.ply", "--rat") == ["--ratio"]
    assert choices("simplify", "in") == []  # the shell then offers files
