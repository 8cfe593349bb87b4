"""A reader of hierarchy files that follows docs/hierarchy-format.md, and shares no code with the program."""

from collections import deque

import h5py
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

GROUP = np.dtype([
    ("offset", "<u8"), ("size", "<u4"), ("page", "<u4"), ("lower", "<i4", 3), ("upper", "<i4", 3),
    ("center", "<i4", 3), ("radius", "<f4"), ("error", "<f4"), ("made", "<u2"), ("held", "<u2"),
])  # fmt: skip
HEAD = np.dtype([
    ("magic", "S8"), ("version", "<u4"), ("head_size", "<u4"), ("checksum", "<u8"), ("size", "<u8"),
    ("origin", "<f8", 3), ("grid", "<f8"), ("finest_error", "<f8"), ("lower", "<f8", 3), ("upper", "<f8", 3),
    ("asset_table", "<u8"), ("asset_table_checksum", "<u8"), ("page_count", "<u4"), ("level_count", "<u4"),
    ("attribute_count", "<u4"), ("asset_count", "<u4"), ("max_triangles", "<u4"), ("max_vertices", "<u4"),
    ("root", GROUP),
])  # fmt: skip
LEVEL = np.dtype([("clusters", "<u8"), ("triangles", "<u8"), ("bytes", "<u8"), ("pages", "<u8"), ("error", "<f8")])
ATTRIBUTE = np.dtype([
    ("kind", "<u4"), ("source_type", "<u4"), ("offset", "<u4"), ("width", "<u4"), ("divisor", "<f8"), ("name", "S64"),
])  # fmt: skip
PAGE = np.dtype([
    ("checksum", "<u8"), ("group", GROUP), ("level", "<u4"), ("source_count", "<u2"), ("cluster_count", "<u2"),
])  # fmt: skip
CLUSTER = np.dtype([
    ("lower", "<i4", 3), ("upper", "<i4", 3), ("radius", "<f4"), ("axis", "i1", 3), ("sine", "u1"),
    ("geometry", "<u4"), ("source", "<u2"), ("last_vertex", "u1"), ("last_triangle", "u1"),
])  # fmt: skip
BAKING = np.dtype([("map_count", "<u4"), ("baked_material_count", "<u4"), ("texels", "<u8")])
APPEARANCE = np.dtype([("visual_error", "<f4"), ("texel_size", "<f4"), ("width", "<u2"), ("height", "<u2")])
NO_SOURCE = 65535


class Bits:
    def __init__(self, data):
        self.rest = int.from_bytes(data, "little")

    def take(self, count):
        value, self.rest = self.rest & ((1 << count) - 1), self.rest >> count
        return value


def read_triangles(bits, cluster):
    """The triangles, and for each vertex the gate at which it was new, or None."""
    triangles, made_at, gates = [], [], deque()

    def vertex(gate):
        if not bits.take(1):
            return bits.take(int(cluster["last_vertex"]).bit_length())
        made_at.append(gate)
        return len(made_at) - 1

    while len(triangles) <= cluster["last_triangle"]:
        if not gates:
            a, b, c = vertex(None), vertex(None), vertex(None)
            triangles.append((a, b, c))
            gates += [(a, b, c), (b, c, a), (c, a, b)]
            continue
        a, b, c = gates.popleft()
        if bits.take(1):
            v = vertex((a, b, c))
            triangles.append((b, a, v))
            gates += [(a, v, b), (v, b, a)]
    return np.array(triangles), made_at


def read_channel(bits, made_at, start):
    k, values = bits.take(5), []
    for gate in made_at:
        z = 0
        while not bits.take(1):
            z += 1
        u = 2 ** (z + k) + bits.take(z + k) - 2**k
        guess = values[gate[0]] + values[gate[1]] - values[gate[2]] if gate else values[-1] if values else start
        values.append((guess + (-(u + 1) // 2 if u % 2 else u // 2)) % 2**32)
    return np.array(values, "u4").view("i4")


class Page:
    def __init__(self, stream, offset, baking):
        self.record = np.frombuffer(stream, PAGE, 1, offset)[0]
        self.group = self.record["group"]
        self.bytes = stream[offset:offset + int(self.group["size"])]
        assert self.group["offset"] == offset and checksum(self.bytes[8:]) == self.record["checksum"]
        self.sources = np.frombuffer(self.bytes, GROUP, self.record["source_count"], PAGE.itemsize)
        start = PAGE.itemsize + self.sources.nbytes
        self.clusters = np.frombuffer(self.bytes, CLUSTER, self.record["cluster_count"], start)
        self.visual_error, self.source_visual_errors, self.images = self.group["error"], self.sources["error"], []
        if baking is not None:
            self.read_appearance(start + self.clusters.nbytes, int(baking["map_count"]))

    def read_appearance(self, start, maps):
        self.appearance = np.frombuffer(self.bytes, APPEARANCE, 1, start)[0]
        ranges = np.frombuffer(self.bytes, "<u4", 2 * maps, start + APPEARANCE.itemsize).reshape(-1, 2)
        self.images = [self.bytes[offset:offset + size] for offset, size in ranges if self.appearance["width"]]
        self.visual_error = self.appearance["visual_error"]
        start += APPEARANCE.itemsize + ranges.nbytes
        self.source_visual_errors = np.frombuffer(self.bytes, "<f4", len(self.sources), start)

    def decode(self, cluster, width=0):
        """Grid coordinates, rows of `width` words, and triangles."""
        bits = Bits(self.bytes[cluster["geometry"]:][:2400 * (4 + width)])
        triangles, made_at = read_triangles(bits, cluster)
        channels = [read_channel(bits, made_at, int(start)) for start in [*cluster["lower"], *[0] * width]]
        return *np.hsplit(np.stack(channels, axis=1), [3]), triangles


class Hierarchy:
    def __init__(self, path):
        with h5py.File(path) as file:
            assert file["hierarchy"].id.get_offset() == 4096
            stream = file["hierarchy"][()].tobytes()
        self.head = head = np.frombuffer(stream, HEAD, 1)[0]
        assert head["magic"] == b"WHITTLEH" and head["version"] in (1, 2)
        assert checksum(stream[24:head["head_size"]]) == head["checksum"]
        self.levels = np.frombuffer(stream, LEVEL, head["level_count"], HEAD.itemsize)
        self.attributes = np.frombuffer(stream, ATTRIBUTE, head["attribute_count"], HEAD.itemsize + self.levels.nbytes)
        end = HEAD.itemsize + self.levels.nbytes + self.attributes.nbytes
        self.baking = np.frombuffer(stream, BAKING, 1, end)[0] if head["version"] >= 2 else None
        self.pages, offset = [], int(head["head_size"])
        while offset < head["asset_table"]:
            self.pages.append(Page(stream, offset, self.baking))
            offset += len(self.pages[-1].bytes)
        table = np.frombuffer(stream, "<u8", 3 * head["asset_count"], offset)
        assert checksum(table.tobytes()) == head["asset_table_checksum"]
        self.assets = [stream[start:start + size] for start, size, _ in table.reshape(-1, 3)]
        assert [checksum(asset) for asset in self.assets] == list(table[2::3])

    def cut(self, error, geometry_only=False):
        """The (page, cluster) pairs for a threshold in model units."""
        steps = error / self.head["grid"]
        return [
            (page, cluster)
            for page in self.pages
            if (page.group["error"] if geometry_only else page.visual_error) > steps
            for errors in [page.sources["error"] if geometry_only else page.source_visual_errors]
            for cluster in page.clusters
            if cluster["source"] == NO_SOURCE or errors[cluster["source"]] <= steps
        ]

    def corners_of(self, page, cluster):
        """For each corner of each triangle: the position, then the attributes."""
        divisors = np.repeat(self.attributes["divisor"], self.attributes["width"])
        coordinates, rows, triangles = page.decode(cluster, len(divisors))
        positions = self.head["origin"] + self.head["grid"] * coordinates
        return np.hstack([positions, rows / np.where(divisors > 0, divisors, 1)])[triangles]

    def corners(self, error, geometry_only=False):
        return np.concatenate([self.corners_of(*chosen) for chosen in self.cut(error, geometry_only)])
