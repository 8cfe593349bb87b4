"""The memory budget, the scratch folder and --dry-run."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import meshes
from harness import SANITIZED, WHITTLE, launcher, refusal, run, whittle

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """One closed mesh of 750 k triangles, in order and shuffled."""
    folder = tmp_path_factory.mktemp("inputs")
    whittle("generate", "body", folder / "orderly.ply", "-t", "750k", "-j", 1)
    meshes.write_ply(folder / "shuffled.ply", meshes.shuffled(meshes.read_ply(folder / "orderly.ply")))
    for name in ("shuffled.stl", "shuffled.obj", "shuffled.glb", "shuffled.h5"):
        whittle("convert", folder / "shuffled.ply", folder / name, "-j", 1)
    whittle("simplify", folder / "orderly.ply", folder / "coarse.ply", "-t", 5000, "-j", 1)
    return folder


def report():
    return json.loads(Path("report.json").read_text())


def plan(*words, **options):
    whittle(*words, "--dry-run", "--report", "report.json", **options)
    return report()["estimate"]


def mebibytes_asked(message):
    return int(re.search(r"needs at least (\d+)M", message)[1])


def sparse_ply(path, vertices, faces):
    """A header, and a hole as large as the rows that it promises."""
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {faces}\nproperty list uchar uint vertex_indices\nend_header\n"
    )
    Path(path).write_text(header)
    os.truncate(path, len(header) + 12 * vertices + 13 * faces)


@pytest.mark.parametrize(
    "command",
    [
        "simplify {}/orderly.ply out.ply -t 120k",
        "simplify {}/shuffled.ply out.ply -t 200k",
        "simplify {}/shuffled.stl out.glb -t 200k",
        "convert {}/shuffled.obj out.h5",
        "convert {}/shuffled.glb out.obj",
        "hierarchy {}/shuffled.h5 out.h5",
        "info {}/shuffled.ply --json",
        "compare {0}/shuffled.ply {0}/coarse.ply --heatmap out.ply",
    ],
)
def test_the_budget_that_a_refusal_asks_for_is_kept_and_changes_no_byte(inputs, command):
    words = command.format(inputs).split()
    budget = mebibytes_asked(refusal(*words, "--memory", "1M", ranks=2))
    results = []
    for ranks, options in ((0, ("-j", 1)), (2, ("--memory", f"{budget}M", "--scratch", "."))):
        printed = whittle(*words, *options, "--report", "report.json", ranks=ranks).stdout
        results.append((printed, [path.read_bytes() for path in Path().glob("out.*")]))
    assert results[0] == results[1]
    assert {path.stem for path in Path().iterdir()} <= {"out", "report"}
    if not SANITIZED:
        assert report()["peak_bytes"] <= budget << 20
        assert report()["spilled_bytes"] > 0 or "convert" not in command


@pytest.mark.parametrize("ranks", [0, 3])
def test_regrouping_shuffled_tiles_loses_nothing(inputs, ranks):
    moved = meshes.read_ply(inputs / "shuffled.ply")
    moved.points[:, 0] += 0.5 * moved.diagonal  # partly among the cells of the first
    meshes.write_ply("moved.ply", moved)
    meshes.write_ply("small.ply", meshes.torus(20))
    names = (inputs / "shuffled.ply", "small.ply", "moved.ply")
    whittle("simplify", *names, "out.ply", "--ratio", 1, ranks=ranks)
    given, result = meshes.joined(*map(meshes.read_ply, names)), meshes.read_ply("out.ply")

    def faces(mesh):
        return np.sort(mesh.corners.reshape(-1, 9) @ np.sqrt(np.arange(2, 11)))

    assert len(result.points) == len(given.points)
    assert np.allclose(faces(result), faces(given), rtol=1e-12, atol=1e-12)


def test_convert_keeps_the_order_of_shuffled_faces(inputs):
    whittle("convert", inputs / "shuffled.ply", "out.ply", "-j", 1)
    assert np.array_equal(meshes.read_ply("out.ply").corners, meshes.read_ply(inputs / "shuffled.ply").corners)


def test_a_bad_index_among_shuffled_faces_is_named(inputs):
    mesh = meshes.read_ply(inputs / "shuffled.ply")
    mesh.faces[400_000, 1] = 9_999_999
    meshes.write_ply("bad.ply", mesh)
    assert "index 9999999" in refusal("simplify", "bad.ply", "out.ply", "-t", 1000, ranks=2)


@pytest.mark.parametrize("name", ["orderly.ply", "shuffled.stl", "shuffled.obj", "shuffled.glb", "shuffled.h5"])
def test_a_dry_run_tells_the_size_and_writes_nothing(inputs, name):
    printed = whittle("hierarchy", *[inputs / name] * 2, "out.h5", "--dry-run", "--report", "report.json").stdout
    estimate = report()["estimate"]
    triangles = 2 * len(meshes.read_ply(inputs / "orderly.ply").faces)
    assert estimate["triangles"] == pytest.approx(triangles, abs=8)
    assert f"{estimate['triangles']:,}" in printed and "scratch" in printed
    assert estimate["least_memory_bytes"] < estimate["ample_memory_bytes"] < 300 << 20
    assert [path.name for path in Path().iterdir()] == ["report.json"]


def test_a_dry_run_starts_no_ranks_and_plans_for_the_machine_described(inputs):
    words = ("simplify", inputs / "orderly.ply", "out.ply", "-r", "1%")
    one = plan(*words, "-j", 512, "--memory", "1G")
    assert (report()["ranks"], one["ranks"], one["nodes"], one["fits"]) == (1, 512, 1, False)
    assert "on 512 ranks it needs at least" in one["obstacle"]
    many = plan(*words, "--nodes", 16, "-j", 32, "--memory", "4T", "--scratch", "/not/on/this/machine")
    assert (many["ranks"], many["budget_bytes"], many["fits"]) == (512, 4 << 40, True)
    processes = plan(*words, "--nodes", 1, "-j", 512)["least_memory_bytes"]
    assert many["least_memory_bytes_per_node"] == pytest.approx(processes / 16, rel=0.05)
    assert one["least_memory_bytes"] < processes  # threads share the program, and start no MPI
    assert plan(*words, ranks=3)["ranks"] == 3
    assert "The job does not fit" in whittle(*words, "--dry-run", "--memory", "1M").stdout
    assert "--dry-run" in refusal(*words, "--nodes", 2, status=2)


@pytest.mark.parametrize(
    "command, processes",
    [
        *((f"simplify out.{extension} -r 20%", 0) for extension in ("ply", "obj", "stl", "glb")),
        ("simplify out.h5 -r 20%", 2),
        ("simplify out{}.ply -t 50k,5k", 2),
        ("hierarchy out.h5", 2),
    ],
)
def test_a_job_runs_in_the_memory_planned_and_gives_the_size_planned(command, processes):
    whittle("generate", "body", "in.ply", "-t", "150k")
    name, *words = command.split()
    planned = plan(name, "in.ply", *words, "-j", 2, *(("--nodes", 1) if processes else ()))
    budget = planned["least_memory_bytes"] + 2
    whittle(name, "in.ply", *words, "-j", 2, "--memory", budget, "--report", "report.json", ranks=processes)
    assert report()["peak_bytes"] <= budget or SANITIZED
    assert planned["output_bytes"] == pytest.approx(sum(path.stat().st_size for path in Path().glob("out*")), rel=0.15)


def test_a_plan_follows_the_target_the_format_and_the_machine():
    sparse_ply("huge.ply", 500_000_000, 1_000_000_000)

    def planned(output, *limit, nodes=2):
        return plan("simplify", "huge.ply", output, *limit, "--nodes", nodes, "-j", 8, "--memory", "8G")

    small, large, bounded = planned("out.glb", "-r", "1%"), planned("out.glb", "-r", "50%"), planned("out.glb", "-e", 1)
    assert small["fits"] and not small["output_is_bound"] and bounded["output_is_bound"]
    assert not large["fits"] and "out.glb" in large["obstacle"] and planned("out.ply", "-r", "50%")["fits"]
    assert planned("out.glb", "-r", "1%", nodes=4)["seconds"] < small["seconds"] < large["seconds"]
    assert small["scratch_bytes_per_node"] == small["scratch_bytes"] // 2 > 5 << 30


def test_counts_past_32_bits_are_estimated_and_refused_from_the_header():
    sparse_ply("huge.ply", 4_000_000_000, 8_000_000_000)
    whittle("info", "huge.ply", "--dry-run", "--memory", "100M", "--report", "report.json", "-j", 1)
    estimate = report()["estimate"]
    assert estimate["triangles"] == 8_000_000_000 and estimate["scratch_bytes"] > 20 * 8_000_000_000
    assert mebibytes_asked(refusal("info", "huge.ply", "--memory", "100M", ranks=2)) > 7600


def test_rows_past_4_gibibytes_are_found():
    meshes.write_ply("plain.ply", meshes.torus(30))
    header, body = Path("plain.ply").read_bytes().split(b"end_header\n")
    padding = 5 << 30
    with open("far.ply", "wb") as file:
        file.write(header.replace(b"element v", b"element padding %d\nproperty uchar byte\nelement v" % padding))
        file.write(b"end_header\n")
        file.seek(padding, os.SEEK_CUR)
        file.write(body)
    for name in ("plain", "far"):
        whittle("simplify", f"{name}.ply", f"{name}.stl", "-t", 500, ranks=2)
    assert Path("far.stl").read_bytes() == Path("plain.stl").read_bytes()


@pytest.mark.parametrize(
    "allocation", [{"SLURM_MEM_PER_NODE": "200"}, {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "2"}]
)
def test_the_default_budget_is_within_a_slurm_allocation(inputs, allocation):
    whittle("convert", inputs / "shuffled.ply", "out.obj", "--report", "report.json", env=allocation, ranks=2)
    assert report()["spilled_bytes"] > 0 and report()["peak_bytes"] <= 200 << 20 or SANITIZED


def in_private_mounts(script, *words, **options):
    return run(["unshare", "--mount", "sh", "-ec", script + '\n"$@"', "sh", *words], **options)


@needs_root
@pytest.mark.parametrize("limit", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_default_budget_is_within_a_cgroup(inputs, limit):
    groups = Path("/proc/self/cgroup").read_text()
    if ("0::" if limit == "memory.max" else ":memory:") not in groups:
        pytest.skip("this system does not use that version of cgroups")
    script = f"mount -t tmpfs none /sys/fs/cgroup; (cd /sys/fs/cgroup; mkdir memory; echo {100 << 20} > {limit})"
    words = ("convert", inputs / "shuffled.ply", "out.obj", "--report", "report.json", "-j", 1)
    in_private_mounts(script, WHITTLE, *words)
    assert report()["spilled_bytes"] > 0 and report()["peak_bytes"] <= 100 << 20 or SANITIZED


@needs_root
def test_the_default_scratch_folder_is_not_in_memory(inputs):
    words = ("convert", inputs / "shuffled.ply", "out.ply", "--memory", "50M", "--report", "report.json", "-j", 1)
    in_private_mounts("mkdir ram; mount -t tmpfs -o size=1m none ram", WHITTLE, *words, env={"TMPDIR": "ram"})
    assert report()["spilled_bytes"] > 1 << 20


@needs_root
def test_a_small_disk_is_refused_at_the_start():
    sparse_ply("huge.ply", 50_000_000, 100_000_000)
    words = ("simplify", "huge.ply", "out.ply", "-t", "1M", "--memory", "200M", "--scratch", "disk", "-j", 1)
    told = in_private_mounts("mkdir disk; mount -t tmpfs -o size=8m none disk", WHITTLE, *words, status=1).stderr
    assert re.search(r"needs about 2\d\d\dM of scratch space in disk, which has 8M free", told), told
    assert "is in memory" in told
    printed = in_private_mounts("mount -t tmpfs -o size=8m none disk", WHITTLE, *words, "--dry-run").stdout
    assert "The job does not fit" in printed and "which has 8M free" in printed


def test_one_process_is_also_told_a_budget_that_is_enough(inputs):
    words = ("simplify", inputs / "orderly.ply", "out.ply", "-t", "1k", "-j", 1, "--memory")
    whittle(*words, f"{mebibytes_asked(refusal(*words, '1M'))}M")


@pytest.mark.parametrize("ranks", [0, 2])
def test_several_inputs_are_told_one_budget_that_is_enough(inputs, ranks):
    """Each needs more than those before it."""
    rich = meshes.torus(150)
    rich.vertex_fields = {f"field{i}": rich.points[:, 0].astype("f4") for i in range(20)}
    sparse_ply("huge.ply", 20_000_000, 40_000_000)
    names = (inputs / "coarse.ply", inputs / "shuffled.stl", meshes.write_ply("rich.ply", rich))
    words = ("convert", *names, "out.stl", "-j", 1, "--memory")
    message = refusal(*words, "1M", ranks=ranks)
    assert "coarse.ply and 2 more" in message
    whittle(*words, f"{mebibytes_asked(message)}M", ranks=ranks)
    alone, second = (
        mebibytes_asked(refusal(*words, "--memory", "1M", "-j", 1, ranks=ranks))
        for words in (("info", "huge.ply"), ("compare", names[0], "huge.ply"))
    )
    assert second == pytest.approx(alone, abs=8)


def test_the_budget_asked_for_allows_for_seams():
    """Each small patch has a place of its own in the texture, as in a scan's atlas."""
    mesh = meshes.torus(300)
    patches = np.arange(len(mesh.faces)) // 6
    texcoords = mesh.corners[:, :, :2] / 100 + (patches % 97 / 100)[:, None, None]
    with open("in.obj", "w") as file:
        np.savetxt(file, mesh.points, "v %.6f %.6f %.6f")
        np.savetxt(file, texcoords.reshape(-1, 2), "vt %.6f %.6f")
        corners = np.stack([mesh.faces, np.arange(mesh.faces.size).reshape(-1, 3)], axis=2) + 1
        np.savetxt(file, corners.reshape(-1, 6), "f %d/%d %d/%d %d/%d")
    words = ("simplify", "in.obj", "out.glb", "-t", "100k", "-j", 1, "--memory")
    whittle(*words, f"{mebibytes_asked(refusal(*words, '1M'))}M")


def test_a_first_input_that_is_unlike_the_rest_turns_no_job_away(inputs):
    """The first file's triangles for each byte stand for the others' until all are counted."""
    header, body = (inputs / "coarse.ply").read_bytes().split(b"end_header\n")
    with open("padded.ply", "wb") as file:
        file.write(header + b"element padding %d\nproperty uchar byte\nend_header\n" % (20 << 30) + body)
        file.truncate(file.tell() + (20 << 30))
    whittle("convert", inputs / "orderly.ply", "padded.ply", "out.stl", "--memory", "100M", "-j", 1)


@pytest.mark.skipif(SANITIZED, reason="a sanitized rank does not know its size")
def test_own_ranks_never_turn_a_job_away():
    """More memory starts more ranks, and they need more."""
    sparse_ply("huge.ply", 100_000_000, 200_000_000)
    budget = mebibytes_asked(refusal("info", "huge.ply", "--memory", "1M"))
    assert plan("info", "huge.ply", "--memory", f"{budget}M")["fits"]
    assert not plan("info", "huge.ply", "--memory", f"{budget}M", "-j", 2)["fits"]


def test_a_missing_scratch_folder_is_refused(inputs):
    assert "nowhere: cannot use the scratch" in refusal("info", inputs / "coarse.ply", "--scratch", "nowhere", ranks=2)


@needs_root
@pytest.mark.parametrize("ranks, megabytes", [(0, 10), (2, 14), (3, 30)])
def test_a_disk_that_fills_during_a_spill_ends_the_run_cleanly(inputs, ranks, megabytes):
    """The check at the start allows for an orderly file, and this one needs more."""
    Path("out.ply").write_text("older")
    words = ("convert", inputs / "shuffled.ply", "out.ply")
    budget = max(45 * max(ranks, 1), mebibytes_asked(refusal(*words, "--memory", "1M", ranks=ranks)))
    words += ("--memory", f"{budget}M", "--scratch", "disk")
    script = f"mkdir disk; mount -t tmpfs -o size={megabytes + 12}m none disk"
    told = in_private_mounts(script, *launcher(ranks), WHITTLE, *words, status=1).stderr
    assert told.count("disk: cannot write a scratch file: No space left on device") == 1, told
    assert Path("out.ply").read_text() == "older"
    assert sorted(path.name for path in Path().iterdir()) == ["disk", "out.ply"]
