"""Times int8 and bf16 beside the peers at the same precision, and beside our own f32."""

import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks.engines import Contest, find_models
from tests.benchmarks.table import Table


def compare(arguments: argparse.Namespace, wanted_peers: list[str]) -> None:
    precision = arguments.precision
    able = ["openvino"] if precision == "bf16" else ["onnxruntime", "openvino"]
    peers = [peer for peer in wanted_peers if peer in able]
    if precision == "bf16":
        os.environ["OPENVINO_PRECISION"] = "bf16"
    columns = ["Pipit", *peers, "best peer / Pipit", "our f32 / Pipit"]
    tables = {
        n: Table(f"Median ms in {precision}, threads: {n}", *columns) for n in arguments.threads
    }
    for model in find_models(arguments.models, with_corpus=False):
        print(model.stem, end=" ", flush=True)
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
            contest = Contest(model, Path(folder), peers, arguments.kernels, precision)
            plain = Contest(model, Path(other), [], arguments.kernels)
            for threads, table in tables.items():
                reports = contest.in_turns(arguments.rounds, "--threads", threads)
                ours, *theirs = times = [reports[name]["median_ms"] for name in ["pipit", *peers]]
                f32 = plain.in_turns(arguments.rounds, "--threads", threads)["pipit"]["median_ms"]
                cells = [f"{ms:.2f}" for ms in times]
                table.rows[model.stem] = [*cells, min(theirs) / ours, f32 / ours]
    print()
    for table in tables.values():
        table.print()
