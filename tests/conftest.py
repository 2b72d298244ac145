import subprocess

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.conformance.runner import BIN


class Workspace:
    """A folder in which to run the command line."""

    def __init__(self, path):
        self.path = path

    def call(self, *words, **options):
        command = [BIN / "pipit", *map(str, words)]
        return subprocess.run(
            command, cwd=self.path, capture_output=True, text=True, check=False, **options
        )

    def succeed(self, *words):
        done = self.call(*words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def fail(self, *words, **options):
        """Returns the message, having checked that the failure left every file as it was."""
        before = self.contents()
        done = self.call(*words, **options)
        assert done.returncode == 1
        assert done.stderr.startswith("pipit: ")
        assert all(line.startswith("  ") for line in done.stderr.splitlines()[1:])
        assert self.contents() == before
        return done.stderr

    def contents(self):
        return {file: file.is_file() and file.read_bytes() for file in self.path.rglob("*")}

    def model(self, graph, opset=20, name="m.onnx", **initializers):
        imports = f'"": {opset}, "com.microsoft": 1'
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {graph}")
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(v, k) for k, v in initializers.items()
        )
        onnx.save(model, self.path / name)
        return model

    def compile(self, *flags):
        return self.succeed("compile", "m.onnx", "-o", "m.pipit", *flags)

    def run(self, *inputs, flags=()):
        files = [f"in{index}.npy" for index in range(len(inputs))]
        for file, value in zip(files, inputs, strict=True):
            np.save(self.path / file, value)
        self.succeed("run", "m.pipit", *files, "-o", "new/out", *flags)
        return [np.load(file) for file in sorted(self.path.glob("new/out/output_*.npy"))]


@pytest.fixture
def here(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def doubler(here):
    """A compiled model of one [2, 3] input, and x.npy for it."""
    here.model("(float[2,3] x) => (float[2,3] y) { [double] y = Add(x, x) }")
    here.compile()
    np.save(here.path / "x.npy", np.ones((2, 3), np.float32))
    return here


@pytest.fixture
def normal():
    numbers = np.random.default_rng(0)
    return lambda *shape: (0.5 * numbers.standard_normal(shape)).astype(np.float32)


# One class for each colour and half of the picture.
LABELS = ["red top", "red bottom", "green top", "green bottom", "blue top", "blue bottom"]


@pytest.fixture
def classifier(here):
    here.model("""(float[1,3,8,8] x) => (float[1,6] y) {
        p = AveragePool<kernel_shape = [4, 8], strides = [4, 8]>(x) y = Flatten(p) }""")
    (here.path / "labels.txt").write_text("\n".join(LABELS))
    here.compile("--labels", "labels.txt", "--preset", "imagenet")
    return here


def green_at_the_bottom():
    pixels = np.zeros((60, 90, 3), np.uint8)
    pixels[30:, :, 1] = 255
    return Image.fromarray(pixels)
