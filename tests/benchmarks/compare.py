"""Times Pipit beside its peers: a process each, in turns, with the same input and threads."""

import argparse
import math
import re
import tempfile
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks import camera, lower_precision
from tests.benchmarks.chart import draw
from tests.benchmarks.engines import AGREEMENT, Contest, Report, call, find_models, hold_to_avx2
from tests.benchmarks.peers import PEERS
from tests.benchmarks.table import Table
from tests.conformance.runner import BIN


def floor_operations(step: Report) -> float:
    """A third of them where Winograd's algorithm pays: 3x3, 16 channels and 14 lines or more."""
    found = re.fullmatch(r"convolution 3x3 (?:\+.* )?-> \[(.*)\]", step["step"])
    shape = [int(extent) for extent in found[1].split(",")] if found else []
    pays = shape and shape[2] >= 14 and step["operations"] >= 18 * 16 * math.prod(shape)
    return float(step["operations"]) / (3 if pays else 1)


def versus(
    reports: dict[str, Report], key: str, best: Callable[[Iterable[float]], float] = min
) -> tuple[float, float]:
    """Our figure, and the best peer's."""
    return reports["pipit"][key], best(r[key] for name, r in reports.items() if name != "pipit")


def latency_row(contest: Contest, peers: list[str], threads: int, rounds: int) -> list[str | float]:
    reports = contest.in_turns(rounds, "--threads", threads)
    profile = contest.time("pipit", "--threads", threads, "--profile", "--runs", 10)["profile"]
    floor = sum(map(floor_operations, profile)) / float(call(BIN / "pipit_peak")) / 1e6 / threads
    plain = sum(step["ms"] for step in profile if "ref" in step["kernel"])
    ours, theirs = versus(reports, "median_ms")
    times = [reports.get(engine, {}).get("median_ms") for engine in ["pipit", *peers]]
    cells = [f"{ms:.2f}" if ms else "" for ms in times]
    return [*cells, theirs / ours, ours / floor, f"{plain / ours:.0%}"]


def footprint_row(contest: Contest, threads: int) -> list[str | float]:
    paced = contest.in_turns(1, "--threads", threads, "--fps", 30, "--runs", 60)
    streams = contest.in_turns(1, "--threads", 1, "--streams", 4)
    load, memory = versus(paced, "first_result_ms"), versus(paced, "added_resident_bytes")
    rate, cpu = versus(streams, "runs_per_second", max), versus(paced, "cpu_percent")
    busy = paced["pipit"]["mean_ms"] * paced["pipit"]["runs_per_second"] * threads / 10
    return [
        "{:.1f} / {:.1f}".format(*load),
        load[1] / load[0],
        f"{memory[0] / 1e6:.0f} / {memory[1] / 1e6:.0f}",
        memory[1] / memory[0],
        rate[0] / rate[1],
        "{:.1f} / {:.1f}".format(*cpu),
        cpu[0] / busy,
        "{:.1f} / {:.1f}".format(*versus(paced, "p99_ms")),
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="models of the suite by name, or .onnx files")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--kernels", help="Pipit's kernel libraries")
    parser.add_argument("--avx2", action="store_true", help="hold Pipit and OpenVINO to AVX2")
    parser.add_argument(
        "--precision", choices=AGREEMENT, default="f32", help="int8 takes QDQ files"
    )
    parser.add_argument("--latency-only", action="store_true")
    parser.add_argument("--camera", action="store_true", help="time frames to boxes instead")
    parser.add_argument("--chart", type=Path, help="an SVG file for the ratios to the best peer")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.camera:
        camera.compare(max(arguments.threads), arguments.rounds)
        return
    peers = ["openvino"] if arguments.avx2 else arguments.peers
    if arguments.avx2:
        hold_to_avx2()
    if arguments.precision != "f32":
        lower_precision.compare(arguments, peers)
        return
    columns = ["Pipit", *peers, "best peer / Pipit", "Pipit / floor", "on reference kernels"]
    latencies = {n: Table(f"Median ms, threads: {n}", *columns) for n in arguments.threads}
    footprint = Table(
        f"Pipit / the best peer, threads: {max(latencies)}",
        *("first result, ms", "faster by", "peak memory, MB", "smaller by", "four streams"),
        *("CPU at 30 frames/s, %", "CPU / busy", "p99 at 30 frames/s, ms"),
    )
    print(*(f"{peer} {version(peer)}" for peer in peers), sep=", ")
    print(f"One core's peak: {float(call(BIN / 'pipit_peak')):.0f} GFLOP/s")
    for model in find_models(arguments.models):
        print(model.stem, end=" ", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            contest = Contest(model, Path(folder), peers, arguments.kernels)
            for threads, table in latencies.items():
                table.rows[model.stem] = latency_row(contest, peers, threads, arguments.rounds)
            if not arguments.latency_only:
                footprint.rows[model.stem] = footprint_row(contest, max(latencies))
    print()
    for table in [*latencies.values(), footprint]:
        if table.rows:
            table.print()
    if arguments.chart:
        draw({n: t.ratios_in("best peer / Pipit") for n, t in latencies.items()}, arguments.chart)


if __name__ == "__main__":
    main()
