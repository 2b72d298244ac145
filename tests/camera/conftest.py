import json
import math
import shutil
import subprocess

import numpy as np
import pytest

from tests.conformance.runner import BIN
from tests.conftest import green_at_the_bottom


class Camera:
    """A folder with models that answer by colour, in which to run pipit-camera."""

    def __init__(self, here):
        self.here, self.path = here, here.path

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [BIN / "pipit-camera", *map(str, words)]
        return subprocess.Popen(command, cwd=self.path, text=True, **pipes | options)

    def call(self, *words, status=0, **options):
        with self.start(*words, **options) as process:
            try:
                output, messages = process.communicate(timeout=60)
            finally:
                process.kill()
        assert process.returncode == status, messages
        return output, messages

    def frames(self, *words):
        return [json.loads(line) for line in self.call(*words, "--json")[0].splitlines()]

    def labels(self, source):
        return [
            frame["classes"][0]["label"] for frame in self.frames("classify", "m.pipit", source)
        ]

    def scores(self, source):
        """For each frame, those of its five best classes."""
        frames = self.frames("classify", "m.pipit", source)
        return [[found["score"] for found in frame["classes"]] for frame in frames]

    def ffmpeg(self, words):
        subprocess.run(["ffmpeg", "-v", "error", "-y", *words.split()], cwd=self.path, check=True)

    def magick(self, words):
        """Runs ImageMagick's converter, where a.png is black above and green below."""
        green_at_the_bottom().save(self.path / "a.png")
        converter = shutil.which("magick") or "convert"
        subprocess.run([converter, *words.split()], cwd=self.path, check=True)

    def make_video(self, name, frames=12, size="96x64", flags=""):
        """Black above and green below."""
        picture = f"color=black:s={size}:r=25,drawbox=y=ih/2:c=lime:t=fill"
        self.ffmpeg(f"-f lavfi -i {picture} -frames:v {frames} -g 5 {flags} {name}")


@pytest.fixture
def camera(classifier):
    return Camera(classifier)


@pytest.fixture
def thermometer(camera):
    """Its model tells apart the levels of 16-bit grey around 30,000; see level_in."""
    camera.here.model(
        """(float[1,1,4,4] x) => (float[1,2] y) {
            p = GlobalAveragePool(x) f = Flatten(p) s = Mul(f, w) y = Softmax(s) }""",
        w=np.float32([[0, 257 / 100]]),
    )
    camera.here.compile("--mean", 30_000 / 257, "--decoder", "classes")
    return camera


def level_in(frame):
    scores = {found["class"]: found["score"] for found in frame["classes"]}
    return 30_000 + 100 * math.log(scores[1] / scores[0])


@pytest.fixture
def detector(camera):
    """It finds one box in the top half of any picture, and one in the bottom."""
    rows = np.float32(
        [[[8, 2, 24, 8, 0.9, 0], [8, 24, 24, 30, 0.6, 1], [0, 0, 1, 1, 0.1, 0]] + [[0] * 6] * 9]
    )
    camera.here.model(
        "(float[1,3,32,32] x) => (float[] y) { y = Identity(r) }", name="d.onnx", r=rows
    )
    (camera.path / "d.txt").write_bytes('\ufeffsay "hi"\\\r\ncafé\r\n'.encode())
    camera.here.succeed(
        "compile", "d.onnx", "-o", "d.pipit", "--decoder", "rows", "--labels", "d.txt"
    )
    green_at_the_bottom().resize((320, 640)).save(camera.path / "a.png")
    return camera
