"""--checkpoint: every stop ends with a clear error or the right output."""

import contextlib
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import authored
import meshes
import pytest
from harness import BUILD, IS_MPICH, WHITTLE, launcher, refusal, run, whittle

SUSPENDED = 75
FOLDER = Path("saved work")
MANIFEST = FOLDER / "whittle.checkpoint"


@dataclass
class Job:
    words: list
    expected: dict  # the bytes of each output
    seconds: float

    def command(self, *more):
        return [*self.words, "--checkpoint", FOLDER, *more]

    def finish(self, ranks=0):
        """Gives the number of clusters that came from the checkpoint."""
        whittle(*self.command("--report", "report.json", "--jobs", 1), ranks=ranks)
        assert outputs() == self.expected and not MANIFEST.exists()
        for name in self.expected:
            Path(name).unlink()
        return json.loads(Path("report.json").read_text())["restored_clusters"]

    def assert_no_wrong_output(self):
        assert outputs().items() <= self.expected.items()


def outputs(folder=Path()):
    return {path.name: path.read_bytes() for path in folder.glob("out*")}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    made = {}
    for command, triangles, words in (
        ("simplify", "500k", ["out_{}.ply", "--ratio", "30%,1%"]),
        ("hierarchy", "150k", ["out.h5"]),
    ):
        folder = tmp_path_factory.mktemp(command)
        whittle("generate", "terrain", folder / "in.ply", "--triangles", triangles)
        words = [command, folder / "in.ply", *words]
        whittle(*words, "--report", "report.json", cwd=folder)
        made[command] = Job(words, outputs(folder), json.loads((folder / "report.json").read_text())["seconds"])
    return made


@pytest.fixture(params=["simplify", "hierarchy"])
def job(jobs, request):
    return jobs[request.param]


@contextlib.contextmanager
def running(words, until):
    words = list(map(str, words))
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not until():
                time.sleep(0.0005)
            yield process
            process.errors = process.communicate(timeout=60)[1]
        finally:
            process.terminate()


def children(pid):
    with contextlib.suppress(OSError):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return [int(word) for task in tasks for word in (task / "children").read_text().split()]
    return []


def ranks_of(pid):
    """MPICH's launcher starts them through a proxy."""
    return [rank for child in children(pid) for rank in ranks_of(child) or [child]]


def journals():
    return sorted(FOLDER.glob("*.journal"), key=lambda path: int(path.name.split("-")[2]))


def in_a_round():
    return any(path.name.split("-")[2] != "0" for path in journals())


def is_sealed():
    with contextlib.suppress(OSError):
        return any(MANIFEST.read_bytes()[80:88])  # the count of steps


def suspend(job, until=is_sealed, prefix=(), options=("--jobs", 1)):
    with running([*prefix, WHITTLE, *job.command(*options)], until) as process:
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == SUSPENDED and process.errors.count("the same command resumes") == 1, process.errors
    job.assert_no_wrong_output()


def test_a_success_leaves_only_what_was_there(job):
    assert job.finish(ranks=2) == 0 and not FOLDER.exists()
    FOLDER.mkdir()
    others = {FOLDER / name for name in ("notes", "whittle-0123456789abcdef-1-0123456789abcdef.journal")}
    for path in others:
        path.touch()
    job.finish()
    assert set(FOLDER.iterdir()) == others


@pytest.mark.parametrize("processes, threads, ranks_after", [(0, 1, 3), (3, 1, 0), (0, 2, 2)])
def test_a_signal_saves_within_a_round(job, processes, threads, ranks_after):
    suspend(job, in_a_round, launcher(processes), ("--jobs", threads))
    assert job.finish(ranks_after) > 0 and not FOLDER.exists()


def test_a_scene_resumes():
    words = ["simplify", authored.tiles(6, 50, instanced=False).save(), "out_{}.glb", "--ratio", "40%,1%"]
    whittle(*words)
    job = Job(words, outputs(), 0)
    for name in job.expected:
        Path(name).unlink()
    suspend(job)
    job.finish(ranks=2)


def is_ready_for(stop, pid):
    masks = re.findall(r"^Sig(?:Blk|Cgt):\s*(\w+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return any(int(mask, 16) >> stop - 1 & 1 for mask in masks)


def test_a_signal_at_the_very_start_is_not_lost(jobs):
    with running([WHITTLE, *jobs["simplify"].command("--jobs", 2)], lambda: True) as process:
        while process.poll() is None and not is_ready_for(signal.SIGUSR1, process.pid):
            pass
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == SUSPENDED, process.errors


@pytest.mark.parametrize("seed", range(10))
def test_one_rank_is_stopped(jobs, seed):
    stop = signal.SIGKILL if seed < 6 else signal.SIGUSR1
    job, choose = jobs[("simplify", "hierarchy")[seed % 2]], random.Random(seed)
    with running([*launcher(choose.choice([2, 3])), WHITTLE, *job.command()], MANIFEST.exists) as process:
        time.sleep(choose.uniform(0, 0.6) * job.seconds)
        with contextlib.suppress(IndexError, ProcessLookupError):  # the run has ended
            os.kill(choose.choice(ranks_of(process.pid)), stop)
    killed = stop if IS_MPICH else 128 + stop
    assert process.returncode in (0, SUSPENDED if stop == signal.SIGUSR1 else killed), process.errors
    job.assert_no_wrong_output()
    job.finish(choose.choice([0, 2, 3]))


def test_one_rank_cancels_again_and_again():
    run([*launcher(2), BUILD / "tests/test_resume"], timeout=400)


def test_other_runs_are_refused_and_change_nothing(job):
    suspend(job)
    saved = {path: path.read_bytes() for path in FOLDER.iterdir()}
    command, source, *rest = job.command("--jobs", 1)
    other_option = ("--crease-angle", 100) if command == "simplify" else ("--cluster-triangles", 64)
    assert "other options" in refusal(command, source, *rest, *other_option)
    assert "another command" in refusal("simplify", source, "out.ply", "-t", 9, "--checkpoint", FOLDER, ranks=2)
    mesh = meshes.read_ply(source)
    mesh.points[len(mesh.points) // 3, 2] *= 1.0001
    assert "another input" in refusal(command, meshes.write_ply("edited.ply", mesh), *rest)
    assert {path: path.read_bytes() for path in FOLDER.iterdir()} == saved
    whittle(command, shutil.copy(source, "copy.ply"), *rest)
    assert outputs() == job.expected


def test_a_folder_in_use_or_a_foreign_manifest_is_refused(jobs):
    job = jobs["simplify"]
    with running([WHITTLE, *job.command("--jobs", 1)], MANIFEST.exists) as process:
        process.send_signal(signal.SIGSTOP)
        second = whittle(*job.command(), status=None)
        process.send_signal(signal.SIGCONT)
    assert (process.returncode, second.returncode) == (0, 1) and "another run" in second.stderr
    FOLDER.mkdir()
    MANIFEST.write_text("a file of the user's")
    assert "some other file" in refusal(*job.command())
    assert "Not a directory" in refusal(*job.words, "--checkpoint", MANIFEST)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


DAMAGES = [
    lambda data: data[: len(data) // 2],
    lambda data: b"",
    lambda data: flipped(data, len(data) // 2),
    lambda data: flipped(data, 17),
]


def test_damage_to_a_sealed_checkpoint_is_named(job):
    suspend(job)
    for path in (MANIFEST, journals()[0]):
        whole = path.read_bytes()
        for damage in DAMAGES:
            path.write_bytes(damage(whole))
            assert f"{FOLDER}: the checkpoint is damaged" in refusal(*job.command("--jobs", 1))
        path.write_bytes(whole)
    whole = MANIFEST.read_bytes()
    MANIFEST.write_bytes(flipped(whole, 25))
    assert "another version" in refusal(*job.command("--jobs", 1))
    MANIFEST.write_bytes(whole)
    assert job.finish() > 0


@pytest.mark.parametrize("damage", DAMAGES[::2])
def test_damaged_work_of_an_unfinished_round_is_done_again(job, damage):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    done = whittle(*job.command("--jobs", 1), status=1, preexec_fn=limit)
    assert "cannot write the checkpoint" in done.stderr and not is_sealed()
    (journal,) = journals()
    journal.write_bytes(damage(journal.read_bytes()))
    job.finish(ranks=2)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("full", ["checkpoint", "output"])
def test_a_full_disk_loses_no_saved_work(job, full):
    Path("disk").mkdir()
    command, source, output, *rest = job.words
    folder, output = ("disk/saved", output) if full == "checkpoint" else (FOLDER, f"disk/{output}")
    script = """mount -t tmpfs -o size=$1 none disk; folder=$2; shift 2; "$@"; echo $?; ls -A disk
        if [ -d disk/saved ]; then cp -r disk/saved "$folder"; fi"""
    size = "3m" if full == "checkpoint" else "256k"
    words = [*launcher(2), WHITTLE, command, source, output, *rest, "--checkpoint", folder, "--quiet"]
    done = run(["unshare", "--mount", "sh", "-c", script, "sh", size, FOLDER, *words])
    assert done.stdout.split() == (["1", "saved"] if full == "checkpoint" else ["1"])
    (message,) = done.stderr.splitlines()
    assert "disk/" in message and "No space left" in message
    assert job.finish() > 0
