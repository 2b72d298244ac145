"""Checks that every step of some models gets a plan for Orin, H100 and Thor, in f32 and f16."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conformance.runner import BIN

GPUS = sorted((Path(__file__).resolve().parents[2] / "toolchains" / "gpus").glob("*.json"))


def plan(model: Path, flags: list[str], folder: Path, gpus: list[Path] = GPUS) -> list[str]:
    """cuDNN comes first here, so that it is asked about every step that it could take."""
    problems = []
    compiled = folder / f"{model.stem}.pipit"
    for precision, gpu in itertools.product(("f32", "f16"), gpus):
        if gpu == gpus[0]:
            command = ["compile", str(model), "-o", str(compiled), "--precision", precision, *flags]
            subprocess.run([BIN / "pipit", *command], check=True, stdout=subprocess.DEVNULL)
        command = [
            "inspect",
            str(compiled),
            "--cuda-device",
            str(gpu),
            "--kernels",
            "cudnn,cuda-tiled",
        ]
        done = subprocess.run(
            [BIN / "pipit", *command], capture_output=True, text=True, check=False
        )
        if done.returncode:
            problems.append(f"{model} in {precision}: {done.stderr}")
    return problems


def corpus_models(folder: Path) -> dict[Path, list[str]]:
    """Its models, with the flags that fix their shapes."""
    return {
        folder / "models" / f"{name}.onnx": [
            f"--shape={key}={'x'.join(map(str, spec['shape']))}"
            for key, spec in entry["inputs"].items()
        ]
        for name, entry in json.loads((folder / "corpus.json").read_text()).items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--corpus", type=Path, help="a folder with corpus.json")
    parser.add_argument("--quick", action="store_true", help="one GPU for each model, in turn")
    arguments = parser.parse_args()
    models = corpus_models(arguments.corpus) if arguments.corpus else {}
    models |= {model: [] for model in arguments.models}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:

        def problems_of(index: int, model: Path) -> list[str]:
            gpus = [GPUS[index % len(GPUS)]] if arguments.quick else GPUS
            return plan(model, models[model], Path(folder), gpus)

        failures = list(filter(None, pool.map(problems_of, itertools.count(), models)))
    print(
        *itertools.chain(*failures),
        f"{len(models) - len(failures)} passed, {len(failures)} failed",
        sep="\n",
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
