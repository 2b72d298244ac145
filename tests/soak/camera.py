"""Runs pipit-camera on a live stream, and fails if its memory, threads or descriptors grow.

python -m tests.soak.camera ultraface.onnx --video people.mp4
"""

import argparse
import contextlib
import json
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.conformance.runner import BIN

FRAME_RATE = 30
WARM_UP_SHARE = 0.25
# Resident memory moves by a frame or two, with how many are in flight.
ALLOWED_GROWTH = {"resident kB": 1024, "anonymous kB": 1024, "threads": 0, "descriptors": 0}
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]

Usage = dict[str, int]


@contextlib.contextmanager
def running(words: list[str | Path], output: Path) -> Iterator[subprocess.Popen[bytes]]:
    with output.open("wb") as file, subprocess.Popen(words, stdout=file) as process:
        try:
            yield process
        finally:
            process.kill()


def make_clip(video: Path | None, clip: Path) -> None:
    source = ["-i", str(video)] if video else ["-f", "lavfi", "-i", "testsrc2"]
    encoding = f"-t 10 -an -r {FRAME_RATE} -g {FRAME_RATE} -s 640x360 -c:v libopenh264"
    subprocess.run([*FFMPEG, *source, *encoding.split(), clip], check=True)


def free_address() -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"udp://127.0.0.1:{probe.getsockname()[1]}"


def usage_of(process: subprocess.Popen[bytes]) -> Usage:
    folder = Path(f"/proc/{process.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "resident kB": int(status["VmRSS"].split()[0]),
        # Without the pages of files, which the kernel may take back and so hide a leak.
        "anonymous kB": int(status["RssAnon"].split()[0]),
        "threads": int(status["Threads"]),
        "descriptors": len(list((folder / "fd").iterdir())),
    }


def soak(arguments: argparse.Namespace, folder: Path) -> tuple[list[Usage], list[float]]:
    """Gives a sample for each second and each frame's latency, both from the warm-up's end on."""
    model, clip, lines = folder / "model.pipit", folder / "clip.mkv", folder / "lines.json"
    subprocess.run(
        [BIN / "pipit", "compile", arguments.detector, "-o", model, "--preset", arguments.preset],
        check=True,
    )
    make_clip(arguments.video, clip)
    address, seconds = free_address(), 60 * arguments.minutes
    send: list[str | Path] = [*FFMPEG, "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"]
    # FFmpeg reads through two buffers of 5 MB. Padding the stream fills them in the warm-up.
    send += ["-muxrate", "8M", "-f", "mpegts", address]
    detect: list[str | Path] = [BIN / "pipit-camera", "detect", model, address, "--json"]
    detect += ["--threads", str(arguments.threads), "-o", folder / "seen.mp4"]
    samples = []
    with (
        running(send, folder / "sender.txt"),
        running(detect, lines) as camera,
    ):
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds and camera.poll() is None:
            if elapsed >= WARM_UP_SHARE * seconds:
                samples.append(usage_of(camera))
            time.sleep(1)
        camera.send_signal(signal.SIGINT)
        if camera.wait(30) != 0 or elapsed < seconds:
            sys.exit(f"pipit-camera ended after {elapsed:.0f} s, with status {camera.returncode}")
    with lines.open() as file:
        frames = map(json.loads, file)
        return samples, [f["latency"] for f in frames if f["time"] >= WARM_UP_SHARE * seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path, help="an ONNX file")
    parser.add_argument("--preset", default="ultraface", help="as for pipit compile")
    parser.add_argument("--video", type=Path, help="its first 10 s are looped, or a test pattern")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--threads", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        samples, latencies = soak(parser.parse_args(), Path(folder))
    if len(samples) < 3 or not latencies:
        sys.exit("there were too few samples or frames after the warm-up")

    grown = []
    print(f"{'after the warm-up':18}{'first third':>12}{'last third':>12}{'most':>12}")
    for name, allowed in ALLOWED_GROWTH.items():
        values = [sample[name] for sample in samples]
        first, _, last = (np.median(third) for third in np.array_split(values, 3))
        print(f"{name:18}{first:12.0f}{last:12.0f}{max(values):12}")
        if last - first > allowed:
            grown.append(name)
    p50, p999, most = 1000 * np.percentile(latencies, [50, 99.9, 100])
    print(
        f"latency of {len(latencies)} frames: p50 {p50:.1f} ms, p99.9 {p999:.1f} ms, "
        f"maximum {most:.1f} ms"
    )
    if grown:
        sys.exit(f"not flat: {', '.join(grown)}")


if __name__ == "__main__":
    main()
