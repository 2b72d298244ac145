"""Times Pipit beside its peers: a process each, in turns, with the same input and threads."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tests.benchmarks.peers import PEERS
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
# Peers reorder sums too, and some of these networks amplify that.
AGREEMENT = 1e-3


def call(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def find_models(names: list[str]) -> list[Path]:
    if not (MODELS / "unet.onnx").exists():
        call(sys.executable, "-m", "tests.benchmarks.standard_models", MODELS)
    corpus = [CORPUS / "models" / f"{name}.onnx" for name in CORPUS_MODELS if CORPUS.exists()]
    suite = {model.stem: model for model in [*sorted(MODELS.glob("*.onnx")), *corpus]}
    return [suite.get(name, Path(name)) for name in names or suite]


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


def prepare(model: Path, folder: Path) -> None:
    """Compiles the model, and saves the inputs and Pipit's outputs."""
    feed = make_feed(model)
    np.savez(folder / "inputs.npz", allow_pickle=False, **feed)
    files = [folder / f"input_{index}.npy" for index in range(len(feed))]
    for file, value in zip(files, feed.values(), strict=True):
        np.save(file, value)
    shapes = [f"--shape={name}={'x'.join(map(str, value.shape))}" for name, value in feed.items()]
    call(BIN / "pipit", "compile", model, "-o", folder / "model.pipit", *shapes)
    call(BIN / "pipit", "run", folder / "model.pipit", *files, "-o", folder)


def time_peer(peer: str, model: Path, folder: Path, threads: int) -> float:
    report = call(
        sys.executable, "-m", "tests.benchmarks.peers", peer, model, folder, "--threads", threads
    )
    for ours in folder.glob("output_*.npy"):
        theirs = np.load(ours.with_name(ours.name.replace("output", peer)))
        if (error := error_of(np.load(ours), theirs)) > AGREEMENT:
            sys.exit(f"{model.stem}: Pipit and {peer} differ by {error:.1e}")
    return float(json.loads(report)["median_ms"])


def time_pipit(folder: Path, threads: int) -> dict[str, Any]:
    flags = ["--threads", threads, "--json", "--profile"]
    return dict(json.loads(call(BIN / "pipit", "bench", folder / "model.pipit", *flags)))


def compare(model: Path, threads: int, peers: list[str], rounds: int) -> float:
    """Prints the model's row, and returns the best peer's time over ours."""
    times: dict[str, list[float]] = {engine: [] for engine in ["pipit", *peers]}
    with tempfile.TemporaryDirectory() as name:
        prepare(model, Path(name))
        for _ in range(rounds):
            for peer in peers:
                times[peer].append(time_peer(peer, model, Path(name), threads))
            report = time_pipit(Path(name), threads)
            times["pipit"].append(report["median_ms"])
    medians = [statistics.median(samples) for samples in times.values()]
    plain = sum(step["ms"] for step in report["profile"] if "ref" in step["kernel"])
    ratio = min(medians[1:]) / medians[0]
    cells = " | ".join(f"{median:.2f}" for median in medians)
    print(f"| {model.stem} | {cells} | {ratio:.2f}x | {plain / medians[0]:.0%} |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="models of the suite by name, or .onnx files")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    models = find_models(arguments.models)
    peers = " | ".join(f"{peer} {version(peer)}" for peer in arguments.peers)
    for threads in arguments.threads:
        print(f"\nMedian ms on {threads} thread(s)\n")
        print(f"| model | Pipit | {peers} | best peer / Pipit | time on reference kernels |")
        print("|---" + "|--:" * (3 + len(arguments.peers)) + "|")
        ratios = [compare(model, threads, arguments.peers, arguments.rounds) for model in models]
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
