"""`whittle view`: its server and its export. viewer/tests has what needs a browser."""

import json
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import meshes
import pytest
from harness import BUILD, WHITTLE, launcher, refusal, run, whittle

needs_viewer = pytest.mark.skipif(not (BUILD / "viewer/index.html").exists(), reason="built without the viewer")


class Server:
    def __init__(self, address):
        port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/([0-9a-f]{32})/\s*", address).groups()
        self.port = int(port)

    def request(self, path, method="GET", **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, path.format(self.token), headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response


@contextmanager
def serving(*words, ranks=0, program=WHITTLE):
    command = [*launcher(ranks), program, "view", *map(str, words)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.fixture
def ring():
    whittle("hierarchy", meshes.write_ply("ring.ply", meshes.torus(30)), "ring.h5")
    return Path("ring.h5").read_bytes()


@needs_viewer
def test_serves_ranges(ring):
    size = len(ring)
    with serving("ring.h5") as server:
        assert json.loads(server.request("/{}/models.json").body) == [{"name": "ring.h5", "url": "model-1.h5"}]
        for asked, first, end in [("4096-4103", 4096, 4104), ("9-", 9, size), (f"5-{2**70}", 5, size)]:
            response = server.request("/{}/model-1.h5", Range=f"bytes={asked}")
            assert (response.status, response.body) == (206, ring[first:end])
            assert response.getheader("Content-Range") == f"bytes {first}-{end - 1}/{size}"
        for ignored in ["bytes=9-2", "bytes=0-1,5-6", "bytes=x", "bytes=1--2", "lines=1-2"]:
            response = server.request("/{}/model-1.h5", Range=ignored)
            assert (response.status, response.body) == (200, ring)
        assert server.request("/{}/model-1.h5", Range=f"bytes={size}-").status == 416


@needs_viewer
def test_serves_only_its_own_files_to_those_with_the_token(ring):
    with serving("ring.h5") as server, serving("ring.h5") as other:
        assert server.token != other.token
        assert b"<canvas" in server.request("/{}/").body
        assert server.request("/{}").getheader("Location") == f"/{server.token}/"
        for path in ["/", "/model-1.h5", f"/{other.token}/", f"/{server.token[:-1]}/"]:
            response = server.request(path)
            assert response.status == 403 and server.token.encode() not in response.body
        for path in ["/{}/ring.ply", "/{}/server.so", "/{}/../ring.h5", "/{}/%2e%2e/ring.h5", "/{}xindex.html"]:
            assert server.request(path).status == 404
        assert server.request("/{}/", method="POST").status == 405
        for host in ["localhost:8080", "LOCALHOST", "127.0.0.1:1", "[::1]:9000"]:
            assert server.request("/{}/", Host=host).status == 200
        for host in ["site.invalid", "localhost.site.invalid", "127.0.0.1.site.invalid:80", "localhost:80@x", ""]:
            assert server.request("/{}/", Host=host).status == 403


@needs_viewer
def test_listens_on_loopback_at_the_given_port(ring):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in refusal("view", "ring.h5", "--port", port)
    with serving("ring.h5", "--port", port) as server:
        assert server.port == port
        assert f"port {port}: Address already in use" in refusal("view", "ring.h5", "--port", port)
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert [s[1] for s in sockets if s[1].endswith(f":{port:04X}") and s[3] == "0A"] == [f"0100007F:{port:04X}"]


@needs_viewer
@pytest.mark.parametrize("ranks", [0, 2])
def test_builds_a_plain_mesh_first_and_leaves_nothing(ring, ranks):
    Path("scratch").mkdir()
    with serving("ring.ply", "ring.h5", "--scratch", "scratch", ranks=ranks) as server:
        assert server.request("/{}/model-1.h5").body == server.request("/{}/model-2.h5").body == ring
        assert not list(Path("scratch").iterdir())


@needs_viewer
def test_exports_what_it_serves(ring):
    whittle("view", "ring.ply", "ring.h5", "--export", "site", ranks=2)
    whittle("view", "ring.h5", "--export", "site")
    exported = {path.name: path.read_bytes() for path in Path("site").iterdir()}
    ktx2 = ["KTX2Loader.js", "basis_transcoder.js", "basis_transcoder.wasm"]
    assert sorted(exported) == [*ktx2, "index.html", "model-1.h5", "models.json", "viewer.css", "viewer.js"]
    with serving("ring.h5") as server:
        assert exported == {name: server.request("/{}/" + name).body for name in exported}


def listing(*words, ranks=0):
    whittle("view", *words, "--export", "site", ranks=ranks)
    return json.loads(Path("site/models.json").read_text())


@needs_viewer
def test_measures_each_result_as_compare_does(ring):
    Path("scratch").mkdir()
    whittle("simplify", "ring.ply", "small.ply", "--ratio", "10%")
    report = json.loads(whittle("compare", "ring.ply", "small.ply", "--json", "--heatmap", "map.h5").stdout)
    whittle("hierarchy", "map.h5", "heat.h5")
    original, small, same = listing("ring.ply", "small.ply", "ring.h5", "--scratch", "scratch", ranks=2)
    figures = {"scale": report["color_scale"], "mean": report["mean"], "max": report["max"]}
    assert "distance" not in original and small["distance"] == {"url": "distance-2.h5", **figures}
    assert Path("site/distance-2.h5").read_bytes() == Path("heat.h5").read_bytes()
    assert same["distance"]["max"] < 1e-3 < report["max"]
    assert not list(Path("scratch").iterdir())
    assert "distance" not in listing("ring.ply", "small.ply", "--no-distance")[1]
    assert not list(Path("site").glob("distance*"))


@needs_viewer
def test_a_distance_that_cannot_be_measured_is_left_out_unless_asked_for(ring):
    Path("damaged.h5").write_bytes(ring[:-3000] + bytes(200) + ring[-2800:])
    told = whittle("view", "ring.h5", "damaged.h5", "--export", "site").stderr
    assert re.search("warning: the distance is left out: damaged.h5: .*damaged", told)
    assert "damaged.h5" in refusal("view", "ring.h5", "damaged.h5", "--distance", "--export", "site")
    assert "--distance needs" in refusal("view", "ring.h5", "--distance", status=2)


@needs_viewer
def test_tells_equal_names_apart(ring):
    for folder in ["scans/old/out", "scans/new/out"]:
        Path(folder).mkdir(parents=True)
        shutil.copy("ring.ply", folder)
    paths = ["scans/old/out/ring.ply", "scans/new/out/ring.ply", "scans/new/out/"]
    names = [model["name"] for model in listing(*paths, "--no-distance")]
    assert names == ["old/out/ring.ply", "new/out/ring.ply", "out"]
    assert [model["name"] for model in listing("ring.h5", "ring.h5", "--no-distance")] == ["ring.h5 (1)", "ring.h5 (2)"]


@needs_viewer
def test_refusals(ring):
    Path("short.h5").write_bytes(ring[: len(ring) // 2])
    Path("home").mkdir()
    Path("home/index.html").write_text("mine")
    assert re.search("short.h5: .*damaged", refusal("view", "short.h5"))
    assert "absent.ply" in refusal("view", "ring.h5", "absent.ply", "--export", "site", "--scratch", ".", ranks=2)
    assert "its index.html is not from an export" in refusal("view", "ring.h5", "--export", "home")
    assert "no/site" in refusal("view", "ring.h5", "--export", "no/site")
    assert "--port" in refusal("view", "ring.h5", "--port", "70000", status=2)


@needs_viewer
def test_finds_its_parts_once_installed(ring):
    run(["cmake", "--install", BUILD, "--prefix", Path("prefix").resolve()])
    with serving("ring.h5", program="prefix/bin/whittle") as server:
        assert server.request("/{}/viewer.js").body == (BUILD / "viewer/viewer.js").read_bytes()


def test_says_what_a_build_without_it_lacks(ring):
    alone = shutil.copy(WHITTLE, "whittle")
    message = run([Path(alone).resolve(), "view", "ring.h5"], status=1).stderr
    assert "no viewer" in message and "Node.js" in message


def test_other_commands_do_not_load_the_server():
    assert "microhttpd" not in run(["ldd", WHITTLE]).stdout
