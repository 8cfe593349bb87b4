"""Seeded scenes that mix what exporters write: nested, mirrored and uneven transforms, shared arrays and morphs."""

import json
from pathlib import Path

import authored
import meshes
import numpy as np
from harness import whittle
from meshes import Mesh
from scenes import assert_valid, read_glb
from test_scenes import compared, simplified


def random_primitives(model, random):
    shape = [meshes.sphere, meshes.torus, meshes.hills, meshes.cube][random.integers(4)](int(random.integers(4, 16)))
    shape = Mesh(shape.points * 10 ** random.uniform(-1, 0.3, 3) + random.normal(size=3), shape.faces)
    whole = model.primitive(shape, NORMAL=authored.normals_of(shape))
    kind = random.integers(4)
    if kind == 0:  # two materials on one array of vertices
        halves = np.array_split(shape.faces.astype("u2"), 2)
        return [whole | {"indices": model.accessor(half.ravel()), "material": k} for k, half in enumerate(halves)]
    if kind == 1:
        return [{"attributes": model.primitive(meshes.soup(shape))["attributes"]}]
    if kind == 2:
        whole["targets"] = [{"POSITION": model.accessor((0.1 * np.sin(shape.points)).astype("f4"))}]
    return [whole]


def random_scene(seed):
    random = np.random.default_rng(seed)
    model = authored.empty_scene(materials=[{"name": "a"}, {"name": "b"}])
    count = int(random.integers(1, 6))
    for _ in range(count):
        model.mesh(*random_primitives(model, random))
    for number in range(count + random.integers(6)):
        turn = random.normal(size=4)
        scale = 2 ** random.uniform(-1, 1, random.choice([1, 3])) * random.choice([1, 1, -1], 3)
        model.add("nodes", {
            "name": f"node {number}", "mesh": int(number if number < count else random.integers(count)),
            "translation": random.normal(0, 2, 3).tolist(), "rotation": (turn / np.linalg.norm(turn)).tolist(),
            "scale": scale.tolist()})
        parent = int(random.integers(-number - 1, number)) if number else -1
        siblings = model.json["nodes"][parent].setdefault("children", []) if parent >= 0 else None
        (model.json["scenes"][0]["nodes"] if siblings is None else siblings).append(number)
    return model


def test_the_error_limit_the_target_and_the_nodes_hold():
    for seed in range(10):
        model = random_scene(seed)
        simplified(model, "--error", 0.02, output=f"near{seed}.glb")
        told = compared("in.glb", f"near{seed}.glb")
        assert told["max"] <= 0.02, seed
        assert told["b"]["misoriented_edges"] <= told["a"]["misoriented_edges"], seed

        report = simplified(model, "--ratio", 0.3, "--jobs", 1, output=f"small{seed}.glb")
        drawn = json.loads(whittle("info", f"small{seed}.glb", "--json").stdout)["triangles"]
        assert drawn == report["output_triangles"], seed
        assert 0 <= report["target_triangles"] - drawn <= 2 * len(model.json["nodes"]), seed
        whittle("simplify", "in.glb", "again.glb", "--ratio", 0.3, "--jobs", 3)
        assert Path("again.glb").read_bytes() == Path(f"small{seed}.glb").read_bytes(), seed
        assert read_glb(f"near{seed}.glb").json["nodes"] == model.json["nodes"], seed
    assert_valid(*Path().glob("near*"), *Path().glob("small*"))
