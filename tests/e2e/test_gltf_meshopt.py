"""KHR_meshopt_compression. Debian's gltfpack cannot write it, so this has an encoder that follows the specification."""

import meshes
import numpy as np
import pytest
from harness import refusal
from scenes import Gltf, as_ply

NAME = "KHR_meshopt_compression"
LAND = meshes.hills(24)  # three blocks, the last of which ends within a group


def packed_group(deltas, bits):
    if bits in (0, 8):
        return deltas.tobytes()[:2 * bits]
    sentinel = 2**bits - 1
    codes = np.unpackbits(np.minimum(deltas, sentinel)[:, None], axis=1)[:, -bits:]
    packed = np.packbits(codes, bitorder="little" if bits == 1 else "big")
    return packed.tobytes() + deltas[deltas >= sentinel].tobytes()


def packed_fields(fields):
    return np.packbits(np.uint8(fields)[:, None] >> [0, 1] & 1, bitorder="little").tobytes()


def packed_deltas(deltas, random):
    """A control mode and its data. Any encoding that can hold the deltas may be picked."""
    control = int(random.choice([0, 1, 3] if deltas.any() else [0, 2]))
    if control > 1:
        return control, deltas.tobytes() * (control == 3)
    groups = np.pad(deltas, (0, -len(deltas) % 16)).reshape(-1, 16)
    choices = [random.integers(control == 0 and group.any(), 4) for group in groups]
    data = (packed_group(group, (0, 1, 2, 4, 8)[control + choice]) for group, choice in zip(groups, choices))
    return control, packed_fields(choices) + b"".join(data)


def channel_deltas(words, mode):
    if mode % 16 == 2:
        changed = (words[1:] ^ words[:-1]).astype("u8") << mode // 16
        return (changed | changed >> 32).astype("u4").view("u1").reshape(-1, 4)
    steps = np.diff(words.view(f"i{mode + 1}").reshape(len(words), -1), axis=0)
    return (steps << 1 ^ steps >> 8 * mode + 7).view("u1")


def encoded(rows, modes):
    random, words = np.random.default_rng(0), rows.view("u4")
    words = np.vstack([words[5], words])  # any element can be the baseline
    deltas = np.hstack([channel_deltas(column.copy(), mode) for column, mode in zip(words.T, modes)])
    stream, step = b"\xa1", min(8192 // deltas.shape[1] & ~15, 256)
    for first in range(0, len(rows), step):
        controls, data = zip(*(packed_deltas(column, random) for column in deltas[first:first + step].T))
        stream += packed_fields(controls) + b"".join(data)
    return stream + (words[0].tobytes() + bytes(modes)).rjust(24, b"\0")


def compressed_view(model, rows, modes, change=lambda stream: stream, **more):
    index = model.view(change(encoded(rows, modes)))
    block = model.json["bufferViews"][index] | {"byteStride": rows[0].nbytes, "count": len(rows), "mode": "ATTRIBUTES"}
    model.json["bufferViews"][index] = {"buffer": 1, "byteLength": rows.nbytes, "byteStride": rows[0].nbytes,
                                        "extensions": {NAME: block | more}}
    return index


def saved(model):
    fallback = {"byteLength": 1 << 20, "uri": "absent.bin", "extensions": {NAME: {"fallback": True}}}
    model.json |= {"extensionsRequired": [NAME], "buffers": [{"byteLength": len(model.blob)}, fallback]}
    return model.save()


def land(modes, **options):
    model, rows = Gltf(LAND), np.pad(LAND.points, ((0, 0), (0, len(modes) - 3)))
    model.json["accessors"][0]["bufferView"] = compressed_view(model, rows, modes, **options)
    return saved(model)


@pytest.mark.parametrize("modes", [[0, 1, 2], [0x72, 0xF2, 1], [1, 0x12, 0] + [0] * 13])
def test_every_kind_of_channel_and_group(modes):
    assert np.array_equal(as_ply(land(modes)).corners, LAND.corners)


@pytest.mark.parametrize("change", [lambda stream: stream[:20], lambda stream: stream[:900] + stream[-24:],
                                    lambda stream: stream[:-24] + bytes(1) + stream[-24:],
                                    lambda stream: stream[:-1] + b"\x03", lambda stream: b"\xa2" + stream[1:]])
def test_damaged_streams(change):
    assert "meshopt block" in refusal("convert", land([0, 1, 2], change=change), "out.ply")


@pytest.mark.parametrize("kind, bits", [("u1", 8), ("u1", 5), ("u2", 16), ("u2", 11)])
def test_the_colour_filter(kind, bits):
    largest, random = 2**bits - 1, np.random.default_rng(1)
    luma, alpha = random.integers(largest // 4, largest * 3 // 4, (2, len(LAND.points)))
    orange, green = random.integers(-(largest // 9), largest // 9, (2, len(LAND.points)))
    levels = np.stack([luma + orange - green, luma + green, luma - orange - green, alpha & ~1 | alpha >> 1 & 1], axis=1)
    plain, model = Gltf(), Gltf()
    for each in (plain, model):
        each.mesh(each.primitive(LAND, COLOR_0=np.rint(levels * np.iinfo(kind).max / largest).astype(kind)))
        each.json["accessors"][1]["normalized"] = True
    rows = np.stack([luma, orange, green, alpha >> 1 | 1 << bits - 1], axis=1).astype(kind)
    model.json["accessors"][1]["bufferView"] = compressed_view(model, rows, [0] * rows.itemsize, filter="COLOR")
    got, wanted = as_ply(saved(model)), as_ply(plain.save())
    for name in ("red", "green", "blue", "alpha"):
        assert np.array_equal(got.vertex_fields[name], wanted.vertex_fields[name]), name
