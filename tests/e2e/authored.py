"""Scenes as an artist would make them: a car of thin parts, a limb that bends, and tiles that meet."""

import meshes
import numpy as np
from meshes import Mesh
from scenes import Gltf

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]  # about z


def normals_of(mesh):
    sums = np.stack([np.bincount(mesh.faces.ravel(), column) for column in mesh.normals.repeat(3, axis=0).T], axis=1)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype("f4")


def empty_scene(**document):
    return Gltf(**{"nodes": [], "scenes": [{"nodes": []}], **document})


def add_mesh(model, mesh, name="", **attributes):
    primitive = model.primitive(mesh, NORMAL=normals_of(mesh), **attributes)
    return model.add("meshes", {"name": name, "primitives": [primitive]})


def place(model, mesh, **node):
    index = model.add("nodes", {"mesh": mesh, **node})
    model.json["scenes"][0]["nodes"].append(index)
    return index


def rounded_box(side, sizes, roundness=4):
    ball = meshes.sphere(side)
    return Mesh(ball.points / np.linalg.norm(ball.points, roundness, axis=1, keepdims=True) * sizes, ball.faces)


def car():
    """Four metres long, with 120 bolts that together have more triangles than the body."""
    model, body = empty_scene(), rounded_box(34, [2, 0.35, 0.85])
    x, y, z = body.points.T
    body.points[:, 1] += np.maximum(y, 0) * 1.4 * np.exp(-((x + 0.2) / 0.9) ** 4 - (z / 0.7) ** 4)
    place(model, add_mesh(model, body, "body"), name="body", translation=[0, 0.6, 0])
    parts = {
        "wing": (rounded_box(12, [0.16, 0.008, 0.8], 6), [[-1.85, 1.25, 0]]),
        "strut": (rounded_box(6, [0.04, 0.2, 0.006]), [[-1.85, 1.06, side] for side in (-0.5, 0.5)]),
        "mirror": (rounded_box(8, [0.02, 0.05, 0.09]), [[0.6, 1.05, side] for side in (-0.95, 0.95)]),
        "aerial": (rounded_box(6, [0.005, 0.3, 0.005]), [[-1.2, 1.25, 0.5]]),
    }
    hubs = [[along, 0.35, side] for along in (-1.25, 1.25) for side in (-0.85, 0.85)]
    wheel = meshes.torus(40)
    parts["wheel"] = Mesh(wheel.points * 0.35 / wheel.points[:, 0].max(), wheel.faces), hubs
    ring = 0.14 * np.exp(2j * np.pi * np.arange(30) / 30)
    parts["bolt"] = rounded_box(4, [0.006] * 3), [[x + at.real, y + at.imag, z] for x, y, z in hubs for at in ring]
    for name, (mesh, places) in parts.items():
        index = add_mesh(model, mesh, name)
        for at in places:
            place(model, index, name=name, translation=at)
    return model


def animate(model, *channels):
    """Each is a node, a path, and its values at the times 0 and 1."""
    times = model.accessor(np.float32([0, 1]))
    model.add("animations", {
        "name": "move",
        "samplers": [{"input": times, "output": model.accessor(np.float32(values))} for _, _, values in channels],
        "channels": [{"sampler": k, "target": {"node": node, "path": path}}
                     for k, (node, path, _) in enumerate(channels)]})


def limb(targets=1):
    """A smooth bar along x. Its elbow bends, and its last morph target raises a bump: neither shows at rest."""
    bar = rounded_box(22, [1, 0.15, 0.15], 8)
    x, y, z = bar.points.T
    share = np.clip(0.5 + x / 0.5, 0, 1)[:, None]
    share = share * share * (3 - 2 * share)
    bump = (0.2 * np.exp(-((x + 0.55) / 0.12) ** 2) * (y / 0.15).clip(0))[:, None] * [0, 1, 0]
    nodes = [{"mesh": 0, "skin": 0, "name": "limb"}, {"children": [2], "translation": [-1, 0, 0]},
             {"translation": [1, 0, 0]}]
    model = Gltf(nodes=nodes, scenes=[{"nodes": [0, 1]}], skins=[{"joints": [1, 2], "inverseBindMatrices": 0}])
    inverses = np.tile(np.eye(4, dtype="f4"), (2, 1, 1))
    inverses[0, 3, 0] = 1
    model.add("accessors", {"bufferView": model.view(inverses.tobytes()), "componentType": 5126, "count": 2,
                            "type": "MAT4"})
    weights = np.hstack([1 - share, share, 0 * share, 0 * share]).astype("f4")
    add_mesh(model, bar, "limb", WEIGHTS_0=weights, JOINTS_0=((weights > 0) * [0, 1, 0, 0]).astype("u1"))
    still, raised = (model.accessor(moves.astype("f4")) for moves in (0 * bump, bump))
    model.json["meshes"][0]["primitives"][0]["targets"] = [
        {"POSITION": moves, "NORMAL": still} for moves in [still] * (targets - 1) + [raised]]
    animate(model, (2, "rotation", [[0, 0, 0, 1], QUARTER_TURN]), (0, "weights", [0] * (2 * targets - 1) + [1]))
    return model


def tile(side, column=0, row=0, period=1.0):
    """A unit square of hills that repeat with `period`."""
    turn = 2 * np.pi / period
    return meshes.grid(side, lambda x, y: 0.06 * np.sin(turn * (x + column) + 1) + 0.04 * np.cos(turn * (y + row)))


def tiles(count, side, instanced):
    """Each has its own pivot, under a parent that turns and scales them."""
    model = empty_scene()
    for number in range(count * count):
        column, row = divmod(number, count)
        if not (instanced and number):
            mesh = add_mesh(model, tile(side, column, row, 1 if instanced else 1.7))
        model.add("nodes", {"mesh": mesh, "translation": [column, row, 0]})
    root = {"children": list(range(count * count)), "rotation": [0, 0, 0.6, 0.8], "scale": [3.3] * 3}
    model.json["scenes"][0]["nodes"] = [model.add("nodes", root)]
    return model
