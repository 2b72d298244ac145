"""Packs a build without oneDNN, its libraries and the GPU checks into one archive."""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.conformance import backend_suite

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("pipit", "pipit_case_runner", "pipit_gpu_tests")
MOST_BYTES = 60_000_000
# The programs find the bundle's libraries through wrappers, so that Python does not get them too.
WRAPPER = """#!/bin/sh
top=$(dirname "$0")/..
LD_LIBRARY_PATH=$top/lib:$LD_LIBRARY_PATH exec "$top/libexec/${0##*/}" "$@"
"""
ENTRY = """#!/bin/sh
cd "$(dirname "$0")" || exit
PIPIT_BIN=$PWD/bin PIPIT_ONNX_CASES=$PWD/onnx-cases exec python3 -u -m tests.cuda.gpu_check "$@"
"""


def write_script(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)


def fill(folder: Path, programs: Path) -> None:
    for name in ("bin", "lib", "libexec"):
        (folder / name).mkdir(parents=True)
    for name in PROGRAMS:
        shutil.copy(programs / name, folder / "libexec")
        write_script(folder / "bin" / name, WRAPPER)
        for library in re.findall(
            r"=> (\S+)", subprocess.check_output(["ldd", programs / name], text=True)
        ):
            if library.startswith(sys.prefix):
                shutil.copy(library, folder / "lib")
    subprocess.run(["strip", "--strip-debug", *folder.glob("lib*/*")], check=True)
    shutil.copytree(
        ROOT / "tests",
        folder / "tests",
        ignore=shutil.ignore_patterns("*.cpp", "*.h", "__pycache__"),
    )
    for suite in backend_suite.SUITES:
        shutil.copytree(backend_suite.DATA / suite, folder / "onnx-cases" / suite)
    write_script(folder / "run", ENTRY)


def main(programs: Path, archive: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(archive, "w:gz", compresslevel=6) as tar,
    ):
        fill(Path(scratch), programs)
        tar.add(scratch, "gpu-check")
    size = archive.stat().st_size
    assert size < MOST_BYTES, f"the bundle has {size} bytes"
    print(f"Wrote {archive} ({size / 1e6:.0f} MB). On a machine with a GPU and PyTorch:")
    print(f"  tar xf {archive.name} && gpu-check/run")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
