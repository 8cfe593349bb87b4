"""The outside judges of a tileset: the official validator, and CesiumJS in Chromium with no network."""

import base64
import contextlib
import io
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from dataclasses import asdict, dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from harness import ROOT, run
from PIL import Image

FOLDER = ROOT / "tests/tiles-judges"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = "--headless --no-sandbox --use-angle=swiftshader --enable-unsafe-swiftshader --disable-background-networking"
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
BACKGROUND = (255, 0, 255)


def install():
    if not (FOLDER / "node_modules").exists():
        run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=FOLDER, timeout=600)


def complaints(*tilesets):
    install()
    return json.loads(run(["node", FOLDER / "validate.js", *tilesets]).stdout.splitlines()[-1])


@dataclass
class View:
    """The camera is in metres east, north and up from `origin`, and sees 60 degrees across."""

    url: str  # from the current folder
    origin: tuple  # latitude, longitude and height
    eye: tuple
    target: tuple
    up: tuple = (0, 0, 1)
    is_local: bool = False  # the page then puts the tileset at the origin itself

    def pixels(self, points, size):
        """Where the points show, from the top left corner."""
        ahead = np.subtract(self.target, self.eye)
        right = np.cross(ahead, self.up)
        axes = np.array([right, np.cross(ahead, right), ahead], float)
        seen = (points - self.eye) @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T
        return np.array(size) / 2 + seen[:, :2] / seen[:, 2:] * size[0] / 2 / np.tan(np.pi / 6)


@contextlib.contextmanager
def serving(job, answers):
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            if path.startswith("/cesium/"):
                self.directory = FOLDER / "node_modules/cesium/Build/Cesium"
            self.directory = str(FOLDER if path == "/page.html" else self.directory)
            return super().translate_path(path.removeprefix("/cesium"))

        def do_GET(self):
            if self.path != "/views":
                return super().do_GET()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(job).encode())

        def do_POST(self):
            answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/page.html"
        finally:
            server.shutdown()


def in_cesium(views, size, timeout=300):
    """For each view, its picture and the paths of the tiles in it."""
    install()
    answers = queue.Queue()
    job = {"size": size, "views": [asdict(view) for view in views]}
    with serving(job, answers) as address, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        words = [CHROMIUM, *FLAGS.split(), *OFFLINE, f"--user-data-dir={profile}", address]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True) as browser:
            try:
                answer = answers.get(timeout=timeout)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
    assert "error" not in answer, answer["error"]
    files = (io.BytesIO(base64.b64decode(result["picture"].split(",")[1])) for result in answer["results"])
    pictures = [np.asarray(Image.open(file).convert("RGB")) for file in files]
    return list(zip(pictures, (result["shown"] for result in answer["results"])))
