import json
import subprocess

import pytest

from tests.conformance.runner import BIN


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

    def ffmpeg(self, words):
        subprocess.run(["ffmpeg", "-v", "error", "-y", *words.split()], cwd=self.path, check=True)

    def make_video(self, name, frames=12, size="96x64", flags=""):
        """Black above and green below."""
        picture = f"color=black:s={size}:r=25,drawbox=y=ih/2:c=lime:t=fill"
        self.ffmpeg(f"-f lavfi -i {picture} -frames:v {frames} -g 5 {flags} {name}")


@pytest.fixture
def camera(classifier):
    return Camera(classifier)
