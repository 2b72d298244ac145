"""Readies one model for every engine, and times each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tests.benchmarks.qdq import quantized
from tests.conformance.runner import BIN, error_of

MODELS = BIN.parent / "models"
# Real models, which join the suite if they lie beside the repository.
CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
CORPUS_MODELS = (
    "superres",
    "ultraface_rfb320",
    "yunet_n_dynamic",
    "blazeface",
    "yolox_nano",
    "deeplabv3",
    "ppocr_det",
    "ppocr_rec_en",
    "vittrack",
)
# Peers reorder sums and round too, and networks with random weights amplify that.
AGREEMENT = {"f32": 1e-3, "bf16": 0.2, "int8": 0.5}
Report = dict[str, Any]


def call(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def find_models(names: list[str], with_corpus: bool = True) -> list[Path]:
    if not (MODELS / "unet.onnx").exists():
        call(sys.executable, "-m", "tests.benchmarks.standard_models", MODELS)
    corpus = [CORPUS / "models" / f"{name}.onnx" for name in CORPUS_MODELS if CORPUS.exists()]
    suite = {model.stem: model for model in [*sorted(MODELS.glob("*.onnx")), *corpus]}
    defaults = [name for name in suite if with_corpus or name not in CORPUS_MODELS]
    return [suite.get(name, Path(name)) for name in names or defaults]


def hold_to_avx2() -> None:
    """For the processes to come. OpenVINO follows oneDNN's switch; the other peers have none."""
    os.environ.update(PIPIT_MAX_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")


def make_feed(model: Path) -> dict[str, np.ndarray]:
    graph = onnx.load(model, load_external_data=False).graph
    initializers = {tensor.name for tensor in graph.initializer}
    given = (
        json.loads((CORPUS / "corpus.json").read_text())[model.stem]["inputs"]
        if CORPUS in model.parents
        else {}
    )
    feed = {}
    for value in graph.input:
        if value.name not in initializers:
            kind = value.type.tensor_type
            own_shape = [max(dimension.dim_value, 1) for dimension in kind.shape.dim]
            shape = given[value.name]["shape"] if given else own_shape
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            numbers = np.random.default_rng(0).uniform(-1, 1, shape)
            feed[value.name] = (numbers if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return feed


class Contest:
    """`engines` are Pipit, and those of the peers that run the model and agree with it."""

    def __init__(
        self,
        model: Path,
        folder: Path,
        peers: list[str],
        kernels: str | None,
        precision: str = "f32",
    ) -> None:
        self.model, self.folder, self.agreement = model, folder, AGREEMENT[precision]
        self.own_flags = ["--kernels", kernels] if kernels else []
        feed = make_feed(model)
        np.savez(folder / "inputs.npz", allow_pickle=False, **feed)
        files = [folder / f"input_{index}.npy" for index in range(len(feed))]
        for file, value in zip(files, feed.values(), strict=True):
            np.save(file, value)
        shapes = [f"--shape={key}={'x'.join(map(str, value.shape))}" for key, value in feed.items()]
        if precision == "int8":
            self.model = quantized(model, feed)
        shapes += ["--devices=cpu", *["--precision=bf16"] * (precision == "bf16")]
        call(BIN / "pipit", "compile", self.model, "-o", folder / "model.pipit", *shapes)
        call(BIN / "pipit", "run", folder / "model.pipit", *files, "-o", folder, *self.own_flags)
        self.engines = ["pipit", *(peer for peer in peers if peer != "ncnn")]
        if "ncnn" in peers and self.convert_for_ncnn(feed):
            self.engines.append("ncnn")

    def convert_for_ncnn(self, feed: dict[str, np.ndarray]) -> bool:
        package = find_spec("pnnx")
        assert package
        assert package.origin
        shutil.copy(self.model, self.folder / "model.onnx")
        shapes = ",".join(f"[{','.join(map(str, value.shape))}]" for value in feed.values())
        command = [Path(package.origin).with_name("pnnx"), "model.onnx", f"inputshape={shapes}"]
        steps = [[*command, "fp16=0"], [*self.command_of("ncnn"), "--threads", 1]]
        for words, folder in zip(steps, [self.folder, None], strict=True):
            done = subprocess.run(
                list(map(str, words)), cwd=folder, capture_output=True, check=False
            )
            if done.returncode:
                return False
        return self.difference_from("ncnn") <= self.agreement

    def difference_from(self, peer: str) -> float:
        worst = 0.0
        for file in self.folder.glob("output_*.npy"):
            other = file.with_name(file.name.replace("output", peer))
            ours, theirs = np.load(file), np.load(other) if other.exists() else np.zeros(0)
            if theirs.size != ours.size:
                return float("inf")
            worst = max(worst, error_of(ours, theirs.reshape(ours.shape)))
        return worst

    def command_of(self, engine: str) -> list[object]:
        if engine == "pipit":
            return [BIN / "pipit", "bench", self.folder / "model.pipit", "--json", *self.own_flags]
        model = self.folder / "model.ncnn.param" if engine == "ncnn" else self.model
        return [sys.executable, "-m", "tests.benchmarks.peers", engine, model, self.folder]

    def time(self, engine: str, *flags: object) -> Report:
        report = json.loads(call(*self.command_of(engine), *flags))
        if engine != "pipit" and (error := self.difference_from(engine)) > self.agreement:
            sys.exit(f"{self.model.stem}: Pipit and {engine} differ by {error:.1e}")
        return dict(report)

    def in_turns(self, rounds: int, *flags: object) -> dict[str, Report]:
        """For each engine, the median of each figure over the rounds."""
        turns = [[self.time(engine, *flags) for engine in self.engines] for _ in range(rounds)]
        return {
            engine: {key: float(np.median([report[key] for report in own])) for key in own[0]}
            for engine, own in zip(self.engines, zip(*turns, strict=True), strict=True)
        }
