"""cluster-scripts/, with spaces in every path. Slurm is real; PBS's variables and qsub are stand-ins."""

import csv
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import ROOT, WHITTLE, run, whittle
from tilesets import contents

SCRIPTS = Path("the scripts")
ENVIRONMENT = {
    "WHITTLE": "the programs/whittle",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@pytest.fixture(autouse=True)
def site(own_folder, monkeypatch):
    Path("a user's folder/the programs").mkdir(parents=True)
    monkeypatch.chdir("a user's folder")
    shutil.copytree(ROOT / "cluster-scripts", SCRIPTS)
    Path(ENVIRONMENT["WHITTLE"]).symlink_to(WHITTLE)
    Path("my hosts").write_text("localhost\nlocalhost\n")
    whittle("generate", "body", "a scan.ply", "--triangles", "20k")


def assert_as_alone(command, output, *options):
    alone = "alone" + Path(output).suffix
    whittle(command, "a scan.ply", alone, *options)
    assert contents(output) == contents(alone) if command == "tiles" else filecmp.cmp(output, alone, shallow=False)
    assert not list(Path().rglob("*.checkpoint"))


def wait_until(condition, pause=0.05):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline, [path.read_text() for path in Path().glob("slurm-*.out")]
        time.sleep(pause)
    return found


@pytest.fixture(scope="module")
def slurm():
    """Gives a function that runs one of Slurm's commands."""
    if os.geteuid() != 0:
        pytest.skip("a private Slurm needs root")
    namespaces = "unshare --net --pid --fork --kill-child --mount-proc".split()
    with tempfile.TemporaryDirectory() as folder:  # short, for its sockets
        script = ROOT / "tests/e2e/one_node_slurm.sh"
        with subprocess.Popen([*namespaces, script], cwd=folder, stdin=subprocess.PIPE) as daemons:
            try:
                wait_until(lambda: daemons.poll() is not None or Path(folder, "ready").exists())
                assert daemons.poll() is None
                inside = ["nsenter", f"--net=/proc/{daemons.pid}/ns/net"]
                settings = {**ENVIRONMENT, "SLURM_CONF": f"{folder}/slurm.conf"}
                yield lambda *words, status=0, **env: run([*inside, *words], status, {**settings, **env}).stdout.strip()
            finally:
                daemons.kill()


def submit(slurm, script, *words, options=(), **env):
    return slurm("sbatch", "--parsable", "--ntasks=2", *options, SCRIPTS / script, *words, **env)


def endings(slurm, job):
    wait_until(lambda: not slurm("squeue", "--noheader", "--jobs", job))
    return sorted(slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%T").split())


def warn_while_saving(slurm, job):
    """Sends the signal that precedes the time limit."""
    wait_until(lambda: list(Path().glob("*.checkpoint/*-1-*.journal")), 0.001)
    slurm("scancel", "--batch", "--signal=USR1", job)


@pytest.mark.parametrize(
    "command, triangles, output, options, launcher",
    [
        ("simplify", "3M", "a result.ply", ["-r", "20%"], "mpirun"),
        ("hierarchy", "700k", "a result.h5", [], "srun --mpi=pmix"),
    ],
)
def test_a_slurm_job_saves_requeues_and_resumes(slurm, command, triangles, output, options, launcher):
    whittle("generate", "body", "a scan.ply", "--triangles", triangles)
    job = submit(slurm, f"{command}.sbatch", "a scan.ply", output, *options, WHITTLE_LAUNCHER=launcher)
    warn_while_saving(slurm, job)
    wait_until(lambda: slurm("squeue", "--noheader", "--jobs", job, "--format=%T") == "PENDING")
    assert not Path(output).exists()
    time.sleep(1)  # a node refuses a job in the second in which it ended
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now")  # Slurm would wait two minutes
    assert endings(slurm, job) == ["COMPLETED"]
    log = Path(f"slurm-{job}.out").read_text()
    assert "progress is saved" in log and "Resumed with" in log and "2 ranks" in log
    assert_as_alone(command, output, *options)


def test_a_slurm_job_requeues_only_so_often(slurm):
    whittle("generate", "body", "a scan.ply", "--triangles", "700k")
    job = submit(slurm, "hierarchy.sbatch", "a scan.ply", "out.h5", WHITTLE_RESTARTS="0")
    warn_while_saving(slurm, job)
    assert endings(slurm, job) == ["FAILED"]
    assert f"WHITTLE_CHECKPOINT=whittle-{job}.checkpoint" in Path(f"slurm-{job}.out").read_text()


def test_a_slurm_job_writes_tiles(slurm):
    job = submit(slurm, "tiles.sbatch", "a scan.ply", "the tiles", "--origin", "48,11,500")
    assert endings(slurm, job) == ["COMPLETED"]
    assert_as_alone("tiles", "the tiles", "--origin", "48,11,500")


def test_an_array_takes_a_line_for_each_task(slurm):
    Path("the list").write_text("a scan.ply\tnew folder/a.ply\r\nno such.ply\tb.ply\na scan.ply\t-c $x.glb\nno tab")
    job = submit(slurm, "array.sbatch", "the list", "--ratio", "5%", options=["--array=1-4"])
    assert endings(slurm, job) == ["COMPLETED", "COMPLETED", "FAILED", "FAILED"]
    assert "no such.ply" in Path(f"slurm-{job}_2.out").read_text()
    assert "line 4" in Path(f"slurm-{job}_4.out").read_text()
    assert_as_alone("simplify", "new folder/a.ply", "--ratio", "5%")
    assert_as_alone("simplify", "-c $x.glb", "--ratio", "5%")


def test_the_last_task_of_an_array_requeues_only_itself(slurm):
    whittle("generate", "body", "large.ply", "--triangles", "3M")
    Path("the list").write_text("a scan.ply\ta.ply\nlarge.ply\tb.ply\n")
    job = submit(slurm, "array.sbatch", "the list", "--ratio", "20%", options=["--array=1-2%1"])

    def state(task):
        return slurm("squeue", "--noheader", "--states=all", "--jobs", f"{job}_{task}", "--format=%T")

    wait_until(lambda: list(Path().glob("b.ply.checkpoint/*-1-*.journal")), 0.001)
    slurm("scancel", "--batch", "--signal=USR1", f"{job}_2")
    wait_until(lambda: state(2) == "PENDING")
    assert state(1) == "COMPLETED"
    slurm("scancel", job)


def test_srun_without_pmi_is_refused(slurm):
    job = submit(slurm, "simplify.sbatch", "a scan.ply", "b.ply", "-t", "500", WHITTLE_LAUNCHER="srun --mpi=none")
    assert endings(slurm, job) == ["FAILED"]
    assert "give srun --mpi=pmix" in Path(f"slurm-{job}.out").read_text() and not Path("b.ply").exists()


def test_the_pbs_job_saves_and_submits_itself_again():
    whittle("generate", "body", "a scan.ply", "--triangles", "500k")
    qsub = Path("the programs/qsub")
    qsub.write_text('#!/bin/sh\necho "$1 $WHITTLE_RESTARTS"\n')
    qsub.chmod(0o755)
    script = (SCRIPTS / "whittle.pbs").resolve()
    env = {**ENVIRONMENT, "COMMAND": "hierarchy", "INPUT": "a scan.ply", "OUTPUT": "a result.h5"}
    env.update(PBS_O_WORKDIR=os.getcwd(), PBS_NODEFILE="my hosts", PATH=f"{qsub.parent}:{os.environ['PATH']}")
    with subprocess.Popen([script], env={**os.environ, **env}, cwd="/", stdout=subprocess.PIPE, text=True) as job:
        wait_until(lambda: list(Path().glob("*.checkpoint/*-1-*.journal")), 0.001)
        run(["pkill", "-ALRM", "--parent", job.pid])  # ends the timer early
        assert job.communicate(timeout=60)[0] == f"{script} 19\n"
    second = run([script], env=env, cwd="/")
    assert "Resumed with" in second.stderr and not second.stdout
    assert_as_alone("hierarchy", "a result.h5")


def test_the_hostfile_launcher():
    done = run([SCRIPTS / "on-hosts.sh", "my hosts", "simplify", "a scan.ply", "b c.ply", "-t", 500], env=ENVIRONMENT)
    assert "2 ranks" in done.stderr
    assert_as_alone("simplify", "b c.ply", "-t", 500)
    assert "usage" in run([SCRIPTS / "on-hosts.sh", "no hosts", "info", "a scan.ply"], status=2).stderr


def test_the_scaling_study():
    study = [sys.executable, SCRIPTS / "scaling.py", "--ranks", "1,2", "--repeats", 1, "--results", "the study"]
    run([*study, "--", "simplify", "a scan.ply", "b c.ply", "--ratio", "5%"], env=ENVIRONMENT)
    one, two = csv.DictReader(Path("the study/scaling.csv").read_text().splitlines())
    assert (one["ranks"], two["ranks"]) == ("1", "2")
    assert float(two["efficiency"]) == pytest.approx(float(one["seconds"]) / float(two["seconds"]) / 2)
    assert Path("the study/scaling.png").read_bytes().startswith(b"\x89PNG")
