"""Fuzzes one target with libFuzzer. What it learns stays in build/fuzz for the next run."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from tests.conformance.runner import BIN

FOLDER = Path(__file__).parent
BUILD = FOLDER.parents[1] / "build" / "fuzz"
TARGETS = sorted(file.name.removesuffix("_seeds.py") for file in FOLDER.glob("*_seeds.py"))
SECONDS_FOR_AN_INPUT = 25


def write_seeds(target: str, folder: Path, pipit: Path, *, is_long_run: bool = False) -> None:
    module = importlib.import_module(f"tests.fuzz.{target}_seeds")
    folder.mkdir(parents=True, exist_ok=True)
    module.write_seeds(folder, pipit)
    if is_long_run and hasattr(module, "write_more_seeds"):
        module.write_more_seeds(folder, pipit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pipit", type=Path, default=BIN / "pipit", help="makes the seeds")
    arguments = parser.parse_args()
    home = BUILD / arguments.target
    write_seeds(arguments.target, home / "seeds", arguments.pipit, is_long_run=True)
    for name in ("corpus", "findings"):
        (home / name).mkdir(exist_ok=True)
    dictionary = FOLDER / f"{arguments.target}.dict"
    command = [
        str(BUILD / "bin" / f"pipit_{arguments.target}_fuzzer"),
        f"-max_total_time={max(round(60 * arguments.minutes), 1)}",
        f"-timeout={SECONDS_FOR_AN_INPUT}",
        f"-artifact_prefix={home}/findings/",
        "-max_len=100000",
        "-entropic_scale_per_exec_time=1",
        "-print_final_stats=1",
        *([f"-dict={dictionary}"] if dictionary.exists() else []),
        str(home / "corpus"),
        str(home / "seeds"),
    ]
    # The sanitizers look for llvm-symbolizer on the path.
    path = f"{BUILD.parent / 'fuzz-env' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "PATH": path}
    return subprocess.run(command, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
