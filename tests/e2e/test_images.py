"""Decoding, converting and shrinking images, the files that they become, and colours in `whittle compare`."""

import io
import json
import resource
import struct
import zlib
from pathlib import Path

import meshes
import numpy as np
import pytest
from harness import refusal, whittle
from PIL import Image
from pytest import approx
from scenes import Gltf, read_glb, view_bytes

RANDOM = np.random.default_rng(1)
NOISE = RANDOM.integers(0, 256, (37, 53, 4), "u1")
ROWS, COLUMNS = np.indices((48, 64))
SMOOTH = np.stack([4 * COLUMNS, 5 * ROWS, 2 * (ROWS + COLUMNS), 255 - 3 * COLUMNS], axis=2).astype("u1")
CHECKS = np.repeat(np.indices((256, 256)).sum(0)[..., None] % 2 * 255, 3, axis=2).astype("u1")
KTX2 = b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(80)


def encoded(texels, kind="png", mode=None, **options):
    image, file = Image.fromarray(texels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")).astype(int)


def raw_png(width, height, depth, kind, rows, interlaced=0):
    chunks = [b"IHDR" + struct.pack(">2I5B", width, height, depth, kind, 0, 0, interlaced)]
    chunks += [b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def tiled_tiff(texels, alpha_kind):
    """Big-endian, with 16 bits a channel, in tiles of 16."""
    height, width, _ = texels.shape
    padded = (np.pad(texels, ((0, -height % 16), (0, -width % 16), (0, 0))).astype("u2") * 257).astype(">u2")
    tiles = [padded[y : y + 16, x : x + 16].tobytes() for y in range(0, height, 16) for x in range(0, width, 16)]
    count, end = len(tiles), 8 + 2048 * len(tiles)
    lists = struct.pack(f">{2 * count}I", *range(8, end, 2048), *[2048] * count)
    tags = {256: width, 257: height, 258: 16, 262: 2, 277: 4, 322: 16, 323: 16}
    tags |= {324: end, 325: end + 4 * count, 338: alpha_kind}
    entries = [struct.pack(">2H2I", tag, 4, count if tag in (324, 325) else 1, value) for tag, value in tags.items()]
    head = b"MM\0*" + struct.pack(">I", end + len(lists))
    return b"".join([head, *tiles, lists, struct.pack(">H", len(tags)), *entries, bytes(4)])


def pages(images, side=2, stem="in"):
    """An OBJ file with a unit square for each of the image files, which it saves."""
    grid, lines, library = meshes.grid(side), [f"mtllib {stem}.mtl"], []
    for number, (name, data) in enumerate(images.items()):
        Path(name).write_bytes(data)
        library += [f"newmtl m{number}", f"map_Kd {name}"]
        lines += [f"v {x + 2 * number} {y} 0\nvt {x} {y}" for x, y, _ in grid.points] + [f"usemtl m{number}"]
        lines += ["f " + " ".join(f"{i}/{i}" for i in face) for face in grid.faces + 1 + number * len(grid.points)]
    Path(f"{stem}.mtl").write_text("\n".join(library) + "\n")
    Path(f"{stem}.obj").write_text("\n".join(lines) + "\n")
    return f"{stem}.obj"


def scene(images, material, path="in.glb", texcoords=lambda uv: uv, side=4, **more):
    """A unit square with one material, and a texture for each image."""
    grid = meshes.grid(side)
    model = Gltf(**{"materials": [material], "textures": [{"source": i} for i in range(len(images))]} | more)
    model.json["images"] = [{"bufferView": model.view(data)} for data in images]
    primitive = model.primitive(grid, TEXCOORD_0=texcoords(grid.points[:, :2]).astype("f4"))
    return model.mesh(primitive | {"material": 0}).save(path)


def base(**more):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **more}}}


def numbered(files):
    """The fuzzer takes files with this extension as its seeds."""
    return pages({f"{i}.image": data for i, data in enumerate(files)})


def images_of(path):
    model = read_glb(path)
    return [view_bytes(model, image["bufferView"]) for image in model.json["images"]]


def kinds_of(path):
    return [image["mimeType"].removeprefix("image/") for image in read_glb(path).json["images"]]


def names(pattern):
    return sorted(path.name for path in Path().glob(pattern))


def test_every_kind_of_image_is_decoded_as_pillow_does_it():
    files = [encoded(SMOOTH, "jpeg", mode, progressive=order) for mode in ("RGB", "L", "CMYK") for order in (0, 1)]
    files += [encoded(SMOOTH, "webp", mode, lossless=whole) for mode in ("RGB", "RGBA") for whole in (False, True)]
    files += [encoded(NOISE, "tiff", mode, compression="tiff_lzw") for mode in ("RGB", "RGBA", "L", "LA", "CMYK", "1")]
    files += [encoded(NOISE[..., :3], "tiff", "P"), encoded(SMOOTH, "tiff", "RGB", compression="jpeg")]
    files += [encoded(np.tile(NOISE, (30, 2, 1)), "tiff", compression="tiff_adobe_deflate")]  # in several strips
    told = whittle("convert", numbered(files), "out.glb", "--image-format", "png", "-q")
    assert told.stderr == "" and kinds_of("out.glb") == ["png"] * len(files)
    for number, (before, after) in enumerate(zip(files, images_of("out.glb"))):
        assert np.abs(decoded(before) - decoded(after)).max() <= 1, number


def test_deep_tiled_and_premultiplied_tiffs_become_png_in_gltf_alone():
    solid = np.dstack([NOISE[..., :3], NOISE[..., 3] // 2 + 128])
    multiplied = np.dstack([np.round(solid[..., :3] * (solid[..., 3:] / 255)), solid[..., 3]])
    grey = encoded(NOISE[..., 0].astype("u2") * 257, "tiff")
    source = pages({"a.tif": tiled_tiff(NOISE, 2), "b.tif": tiled_tiff(multiplied, 1), "c.tif": grey, "d.ktx2": KTX2})
    assert whittle("convert", source, "out.glb", "-q").stderr == ""
    straight, divided, deep = map(decoded, images_of("out.glb")[:3])
    assert (straight == NOISE).all() and np.abs(divided - solid).max() <= 1 and (deep[..., :3] == NOISE[..., :1]).all()
    assert all("source" in texture for texture in read_glb("out.glb").json["textures"][:3])
    whittle("convert", source, "out.ply")
    assert b"TextureFile a.tif" in Path("out.ply").read_bytes() and not names("*.png")


def test_every_kind_of_png_is_decoded_and_alpha_survives_asking_for_jpeg():
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    interlaced = raw_png(53, 37, 8, 6, [row for y, x, dy, dx in passes for row in NOISE[y::dy, x::dx]], 1)
    deep = raw_png(53, 37, 16, 6, (NOISE.astype("u2") * 257).astype(">u2"))
    keyed = encoded(NOISE[..., 0], transparency=int(NOISE[0, 0, 0]))
    opaque = [encoded(SMOOTH[..., :3], mode=mode) for mode in ("RGBA", "L")] + [encoded(ROWS > 23)]
    files = [interlaced, deep, keyed, encoded(NOISE, mode="P"), encoded(NOISE, mode="LA"), *opaque]
    told = whittle("convert", numbered(files), "out.glb", "--image-format", "jpeg")
    assert "5 images are PNG, since JPEG holds no alpha" in told.stderr
    assert kinds_of("out.glb") == ["png"] * 5 + ["jpeg"] * 3
    errors = [np.abs(decoded(before) - decoded(after)).mean() for before, after in zip(files, images_of("out.glb"))]
    assert max(errors[:5]) == 0 and max(errors[5:]) < 2


def test_webp_comes_and_goes_with_its_extension_and_keeps_alpha():
    whittle("convert", scene([encoded(SMOOTH)], base()), "webp.glb", "--image-format", "webp")
    document, error = read_glb("webp.glb").json, np.abs(decoded(images_of("webp.glb")[0]) - SMOOTH)
    assert document["extensionsRequired"] == ["EXT_texture_webp"] and error.mean() < 2.5 and error[..., 3].max() == 0
    whittle("convert", "webp.glb", "same.glb", "--image-format", "webp")
    assert images_of("same.glb") == images_of("webp.glb")
    whittle("convert", "webp.glb", "png.glb", "--image-format", "png")
    document = read_glb("png.glb").json
    assert document["textures"] == [{"source": 0}] and "extensionsUsed" not in document


def test_an_image_that_cannot_be_decoded_is_kept_with_one_warning():
    files = {f"short.{kind}": encoded(NOISE[..., :3], kind)[:900] for kind in ("jpeg", "png", "webp", "tiff")}
    flipped = bytearray(encoded(NOISE))
    flipped[3000] ^= 1
    files |= {"flipped.png": bytes(flipped), "basis.ktx2": KTX2, "float.tiff": encoded(ROWS.astype("f4"), "tiff")}
    source = pages(files | {"good.png": encoded(NOISE)}, side=4)
    told = whittle("simplify", source, "out.obj", "--ratio", "0.5", "--textures=keep", "--texels=900", "-q", "-j3")
    lines = told.stderr.splitlines()
    assert len(lines) == len(files) and all(sum(name in line for line in lines) == 1 for name in files), lines
    assert all(f"map_Kd {name}" in Path("out.mtl").read_text() for name in files)
    assert len(names("out-*")) == len(names("out-good-*.png")) == 1


@pytest.mark.parametrize("width, height", [(65537, 1), (32768, 32769)])
def test_an_image_past_the_limits_is_refused_where_it_would_be_decoded(width, height):
    source = pages({"huge.png": raw_png(width, height, 8, 0, [])})
    message = refusal("convert", source, "out.glb", "--image-format", "jpeg", "--jobs", 2)
    assert "huge.png" in message and f"{width} x {height}" in message
    whittle("convert", source, "out.glb")


def shrunk(source, texels, *more, output="out.glb"):
    whittle("simplify", source, output, "--ratio", "0.5", "--textures", "keep", "--texels", texels, *more)
    return [decoded(data) for data in images_of(output)]


def test_colours_shrink_in_linear_light_and_by_their_alpha_and_data_as_it_is():
    fence = np.where(CHECKS[..., :1] > 0, [255, 0, 0, 255], [0, 255, 0, 0]).astype("u1")
    material = base() | {"alphaMode": "BLEND", "emissiveTexture": {"index": 1}, "normalTexture": {"index": 2}}
    source = scene([encoded(fence), encoded(CHECKS), encoded(CHECKS[::-1])], material)
    blended, color, data = shrunk(source, 3 * 128 * 128)
    assert blended.shape == color.shape == data.shape == (128, 128, 4) and kinds_of("out.glb") == ["png"] * 3
    assert np.abs(blended - [255, 0, 0, 127.5]).max() < 1.1 and (color[..., :3] == 188).all()
    assert np.abs(data[..., :3] - 127.5).max() < 1


def test_the_total_is_met_with_one_scale_and_a_palette_is_spared():
    rows, columns = np.indices((1001, 1503))
    ramps = np.stack([columns * 255 / 1502, rows * 255 / 1000, 0 * rows], axis=2).round().astype("u1")
    files = {"a.jpg": encoded(ramps, "jpeg"), "b.png": encoded(ramps[:500, :700]), "palette.png": encoded(NOISE)}
    large, small, _ = images = shrunk(pages(files, side=4), 60000)
    assert 58000 < sum(image.size // 4 for image in images) <= 60000 and len(large) / len(small) == approx(2, abs=0.03)
    assert kinds_of("out.glb") == ["jpeg", "png", "png"] and images_of("out.glb")[2] == files["palette.png"]
    places = (np.indices(large.shape[:2]).T + 0.5) / large.shape[:2]
    assert np.abs(large[..., 1::-1] - 255 * places.swapaxes(0, 1)).mean() < 1.2
    first = Path("out.glb").read_bytes()
    shrunk("in.obj", 60000, "--jobs", 3, "--memory", "120M", output="other.glb")
    assert Path("other.glb").read_bytes() == first
    shrunk("in.obj", "2M")
    assert images_of("out.glb") == list(files.values())


def test_unasked_only_the_photographs_of_a_scan_shrink():
    def side_after(side, material, *options):
        source = scene([photograph], material, side=side)
        whittle("simplify", source, "out.glb", "--triangles", 256, "--report", "report.json", *options)
        return len(decoded(images_of("out.glb")[0])), json.loads(Path("report.json").read_text())["shrunk_texels"]

    photograph = encoded(np.zeros((1200, 1200, 3), "u1"), "jpeg")
    side, texels = side_after(225, base())
    assert side < 1200 / 2**0.5 and texels == side**2
    assert side_after(225, base(), "--textures", "keep") == side_after(40, base()) == (1200, 0)
    assert side_after(225, base() | {"normalTexture": {"index": 0}}) == (1200, 0)


def test_a_large_page_shrinks_within_a_small_budget():
    source = pages({"page.png": raw_png(8192, 4096, 1, 0, [np.full(1024, 0x55, "u1")] * 4096)}, side=4)
    (image,) = shrunk(source, 128 * 64, "--memory", "60M", "--jobs", 1)
    assert (image[..., :3] == 188).all() and image.shape == (64, 128, 4)


def test_a_rerun_removes_its_own_older_images_and_no_others():
    source = pages({"wall 1.png": encoded(SMOOTH[..., :3])})
    whittle("convert", source, "out.ply", "--image-format", "jpeg")
    whittle("convert", source, "out.obj", "--image-format", "jpeg", ranks=2)
    named = Path("out.mtl").read_text().split("map_Kd ")[1].split()[0]
    (of_ply,) = set(names("out-wall_1-*.jpg")) - {named}
    Path("out-wall_1-0123abcd.jpg").write_bytes(Path(named).read_bytes())
    for _ in range(2):
        whittle("convert", source, "out.obj", "--image-format", "webp")
    assert names("out-*.jpg") == sorted([of_ply, "out-wall_1-0123abcd.jpg"]) and len(names("*.webp")) == 1
    whittle("convert", "out.obj", "copy.ply")  # names the WebP where it lies
    whittle("convert", "copy.ply", "out.obj", "--image-format", "png")
    assert len(names("*.webp")) == len(names("out-*.png")) == 1 and not names(".*")
    whittle("convert", source, "out.obj")
    assert not names("out-*.png")


@pytest.mark.parametrize("kept", ["old.ply", "old.obj", "old.gltf"])
def test_a_rerun_spares_the_images_that_another_mesh_names(kept):
    source = pages({"стена.png": encoded(SMOOTH[..., :3])})
    whittle("convert", source, "out.ply", "--image-format", "jpeg")
    if kept == "old.ply":
        Path("out.ply").rename(kept)
    else:
        whittle("convert", "out.ply", kept)
    whittle("convert", source, "out.ply", "--image-format", "webp")
    assert len(names("out-*.jpg")) == 1 and "missing" not in whittle("info", kept).stderr


def test_levels_share_their_images():
    source = pages({"wall.png": encoded(CHECKS)}, side=8)
    whittle("simplify", source, "lod_{}.gltf", "--ratio", "50%,20%", "--textures", "keep", "--texels", "10000")
    uris = [json.loads(Path(name).read_text())["images"][0]["uri"] for name in names("lod_*.gltf")]
    assert uris == 2 * names("lod-wall-*.png") and Image.open(uris[0]).size == (100, 100)


def test_a_failed_write_leaves_no_image():
    source = pages({"wall.png": encoded(SMOOTH[..., :3])}, side=60)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    assert "out.ply" in refusal("convert", source, "out.ply", "--image-format", "jpeg", "--jobs", 2, preexec_fn=limit)


def test_every_command_that_writes_images_takes_a_format():
    whittle("generate", "scan", "scan.glb", "--triangles", 500, "--texels", "20k", "--image-format", "jpeg")
    whittle("hierarchy", "scan.glb", "lod.h5", "--image-format", "webp")
    whittle("cut", "lod.h5", "kept.glb", "--triangles", 500)
    whittle("cut", "lod.h5", "cut.glb", "--triangles", 500, "--image-format", "png")
    assert [set(kinds_of(name)) for name in ("scan.glb", "kept.glb", "cut.glb")] == [{"jpeg"}, {"webp"}, {"png"}]


def psnr(*words, **options):
    return json.loads(whittle("compare", *words, "--json", **options).stdout)["color_psnr"]


def colored(colors, path):
    grid = meshes.grid(4)
    model = Gltf()
    return model.mesh(model.primitive(grid, COLOR_0=colors(grid.points).astype("f4"))).save(path)


def test_the_colour_error_of_textures_factors_and_vertex_colours():
    flat = np.full((8, 8, 3), 188, "u1")
    grey = scene([encoded(flat)], base(), "grey.glb")
    flat[:, :4, 0] -= 30
    half = scene([encoded(flat.repeat(32, axis=1))], base(), "half.glb")
    assert psnr(grey, half) == approx(10 * np.log10(255**2 / (30**2 / 6)), abs=0.08)
    assert psnr(grey, grey) == 100 and "colour PSNR" in whittle("compare", grey, half).stdout
    quarter = {"pbrMetallicRoughness": base()["pbrMetallicRoughness"] | {"baseColorFactor": [0.5, 0.5, 0.5, 1]}}
    assert psnr(scene([encoded(flat * 0 + 188)], quarter), colored(lambda at: 0 * at + 0.2514, "dark.glb")) > 60


def test_compare_follows_transforms_and_wrap_modes():
    moved = base(extensions={"KHR_texture_transform": {"offset": [1, 0]}})
    mirrored = scene([encoded(NOISE)], moved, textures=[{"source": 0, "sampler": 0}], samplers=[{"wrapS": 33648}])
    assert psnr(mirrored, scene([encoded(NOISE)], base(), "b.glb", lambda uv: uv * [-1, 1] + [1, 0])) > 28
    assert psnr(mirrored, scene([encoded(NOISE)], base(), "b.glb")) < 15


def test_no_colour_error_without_colours_or_with_a_damaged_image():
    textured = scene([encoded(NOISE)], base())
    assert psnr(textured, meshes.write_ply("bare.ply", meshes.grid(3))) is None
    damaged = pages({"short.png": encoded(NOISE)[:900]})
    told = whittle("compare", textured, damaged, "--json", "--image", "view.png", "-q")
    assert json.loads(told.stdout)["color_psnr"] is None and told.stderr.count("short.png") == 1


def test_the_picture_shows_textures_and_colours_alike_on_any_ranks():
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]], "u1").repeat(64, 0).repeat(64, 1)
    source = scene([encoded(quarters)], base(), texcoords=lambda uv: uv * [1, -1], side=200)
    result = colored(lambda at: 0 * at + [1, 1, 0], "b.glb")
    runs = [(psnr(source, result, "--image", "view.png", "-j", n), Path("view.png").read_bytes()) for n in (1, 3)]
    assert runs[0] == runs[1]
    lit = decoded(runs[0][1])[78:618, :1080, :3] > 127
    red, green, blue = (np.argwhere((lit[:, :540] == hue).all(2)) for hue in np.eye(3))
    yellow = (lit[:, 540:] == [1, 1, 0]).all(2)
    assert len(red) == approx(yellow.sum() / 4, rel=0.05) and len(blue) == approx(len(red), rel=0.05)
    assert red[:, 1].mean() < green[:, 1].mean() and red[:, 0].mean() < blue[:, 0].mean()
