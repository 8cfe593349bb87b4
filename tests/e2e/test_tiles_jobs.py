"""`whittle tiles` on larger inputs: its memory, and its checkpoints."""

import json
import signal
import subprocess
import time
from pathlib import Path

from harness import SANITIZED, WHITTLE, refusal, whittle
from PIL import Image
from tilesets import contents, make_tiles, painted_hills


def test_few_triangles_with_many_texels_get_smaller_tiles():
    painted_hills(16, 1600)
    assert make_tiles("in.ply")[2]["levels"] == 2 and not Path("tiles/images").exists()


def test_a_budget_too_small_for_the_atlases_is_refused_before_decoding():
    painted_hills(16, 4)
    Image.new("L", (5000, 5000)).save("paint.png")
    assert "needs at least" in refusal("tiles", "in.ply", "tiles", "--jobs", 1, "--memory", "200M")


def test_a_job_keeps_to_the_memory_that_its_dry_run_names():
    whittle("generate", "scan", "in.ply", "--triangles", "60k", "--texels", "2M")
    words = ["in.ply", "--origin", "1,2,3", "--jobs", 2]
    whittle("tiles", *words, "tiles", "--dry-run", "--report", "plan.json")
    plan = json.loads(Path("plan.json").read_text())["estimate"]
    assert not Path("tiles").exists() and "needs at least" in refusal("tiles", *words, "tiles", "--memory", "60M")
    budget = plan["least_memory_bytes"] + (8 << 20)
    report = make_tiles(*words, *([] if SANITIZED else ["--memory", budget]))[2]
    assert SANITIZED or report["peak_bytes"] <= budget
    assert 1 / 3 < plan["output_bytes"] / report["bytes"] < 3


def test_a_stopped_job_leaves_no_folder_and_resumes():
    whittle("generate", "scan", "in.ply", "--triangles", "20k", "--texels", "300k")
    words = ["tiles", "in.ply", "--tile-triangles", "500"]
    whittle(*words, "whole")
    for step in (1, 2):  # among the finest tiles, and above them
        with subprocess.Popen([WHITTLE, *words, "tiles", "--checkpoint", "saved", "--jobs", "1", "-q"]) as job:
            while job.poll() is None and not list(Path("saved").glob(f"*-{step}-*.journal")):
                time.sleep(0.001)
            job.send_signal(signal.SIGUSR1)
        assert job.returncode == 75 and not Path("tiles").exists() and not list(Path().glob(".whittle*"))
    assert "other options" in refusal(*words, "tiles", "--checkpoint", "saved", "--unlit", status=None)
    assert make_tiles(*words[1:], "--checkpoint", "saved", "--jobs", 3)[2]["restored_clusters"] > 0
    assert contents("tiles") == contents("whole") and not Path("saved").exists()
