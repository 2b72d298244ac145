"""Builds every toolchain file, runs the results under QEMU, and checks their sizes."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conformance.runner import BIN
from tests.firmware import jobs, sizes
from tests.firmware.sizes import tool

BUILD = BIN.parent
MOBILENET = BUILD / "models" / "mobilenet_v2.onnx"
DIGITS = "model 1.0 reads 734\n"
ARM = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu"]
# Its last vector instructions are SSE3.
OLD_X86 = ["qemu-x86_64", "-cpu", "qemu64"]
AARCH64_PACKAGES = {"aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu", "qemu-aarch64": "qemu-user"}
PACKAGES = AARCH64_PACKAGES | {
    "arm-none-eabi-g++": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
    "qemu-system-arm": "qemu-system-arm",
}


def build(preset: str, *flags: str) -> Path:
    """Gives the folder of its programs."""
    print(f"building {preset}", flush=True)
    host = f"-DPIPIT_EXECUTABLE={BIN / 'pipit'}"
    strict = "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
    tool("cmake", "--preset", preset, "-DPIPIT_FIRMWARE=ON", host, strict, *flags)
    command = ["cmake", "--build", "--preset", preset, "--parallel", str(os.cpu_count())]
    subprocess.run([*command, "--", "--quiet"], check=True)
    return BUILD / preset / "bin"


def run_all(name: str, work: list[jobs.Job], runner: list[object], *settings: object) -> None:
    def run(job: jobs.Job) -> None:
        used = int(job.run(*runner, job.model, *settings))
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--kernels", settings[0], "--max-threads", settings[1], "--name", "m"]
            tool(BIN / "pipit", "embed", job.model, "-o", folder, *flags)
            (bound,) = re.findall(r"M_BLOCK_BYTES (\d+)", Path(folder, "m.h").read_text())
        assert used <= int(bound), f"{job.model} takes {used} bytes, and its bound is {bound}"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, work))
    print(f"  {name}: {len(work)} right on {settings[0]}, within their bounds", flush=True)


def check_digits(*command: object) -> None:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, timeout=60
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, DIGITS), done
    print(f"  {DIGITS}", end="", flush=True)


def check_cortex_m() -> dict[str, int]:
    real = jobs.SHARED / "corpus" / "models" / "mnist.onnx"
    if not real.exists():
        print(f"SKIPPED a real model on the Cortex-M7: there is no {real}")
    for model in [real] * real.exists() + [Path("digit.onnx")]:
        image = build("cortex-m7", f"-DDIGIT_MODEL={model}") / "digit-firmware"
        board = ["qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting"]
        check_digits(*board, "-monitor", "none", "-serial", "none", "-kernel", image)
    heap = {name for name in sizes.symbols_of("arm-none-eabi-", image) if "alloc" in name}
    assert not heap, f"the image links {heap}"
    archive = BUILD / "cortex-m7/lib/libpipit.a"
    weights = (BUILD / "cortex-m7/apps/firmware/digit.pipit").stat().st_size
    return {
        "core, Cortex-M7": sizes.core_bytes("arm-none-eabi-", archive, archive),
        "digit image, Cortex-M7": sizes.code_bytes("arm-none-eabi-", image) - weights,
    }


def check_static_x86(small: list[jobs.Job]) -> dict[str, int]:
    programs = build("x86-64-static", f"-DPIPIT_SIZED_MODEL={MOBILENET}")
    check_digits(*OLD_X86, programs / "digit-firmware")
    run_all("tests and cases without AVX", small, [*OLD_X86, programs / "pipit_raw_run"], "simd", 2)
    mobilenet = jobs.on_random_input(MOBILENET, programs.parent / "tests/firmware/network.pipit")
    for emulator in (OLD_X86, []):
        mobilenet.run(*emulator, programs / "pipit_embedded_run")
    print("  MobileNetV2 is right without AVX, and on this CPU")
    archives = [BUILD / preset / "lib/libpipit.a" for preset in ("x86-64-static", "cortex-m7")]
    program = sizes.code_bytes("", programs / "pipit_embedded_run")
    return {
        "core, x86-64": sizes.core_bytes("", *archives),
        "MobileNetV2 program, static x86-64": program - mobilenet.model.stat().st_size,
    }


def check_arm_simd(small: list[jobs.Job]) -> list[object]:
    """Gives the command that runs a job there."""
    programs = build("aarch64-linux")
    runner: list[object] = [*ARM, "cortex-a53", programs / "pipit_raw_run"]
    check_digits(*ARM, "cortex-a53", programs / "digit-firmware")
    run_all("tests and cases", small, runner, "simd", 3)
    return runner


def check_arm(small: list[jobs.Job], real: list[jobs.Job]) -> None:
    runner = check_arm_simd(small)
    run_all("tests and cases", small, runner, "reference", 1)
    run_all("real models", real, runner, "simd", 1)


def check_jetson(small: list[jobs.Job]) -> None:
    cache = (BUILD / "CMakeCache.txt").read_text()
    if "PIPIT_CUDA:BOOL=ON" not in cache:
        print("SKIPPED jetson-orin and jetson-thor: they need the CUDA 13 toolkit and cuDNN")
        return
    cudnn = "-DPIPIT_CUDNN_INCLUDE_DIR=" + re.findall(r"CUDNN_INCLUDE_DIR:PATH=(.*)", cache)[0]
    old_nvcc = f"-DPIPIT_NVCC={BUILD / 'cuda-12.6/bin/nvcc'}"
    for programs in (build("jetson-orin", cudnn, old_nvcc), build("jetson-thor", cudnn)):
        assert "libcuda.so.1" in tool(*ARM, "cortex-a76", programs / "pipit_open_gpu")
    run_all("tests and cases", small, [*ARM, "cortex-a76", programs / "pipit_raw_run"], "simd", 2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev firmware", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the simd kernels on AArch64")
    is_quick = parser.parse_args().quick
    packages = AARCH64_PACKAGES if is_quick else PACKAGES
    if missing := [package for name, package in packages.items() if not shutil.which(name)]:
        sys.exit(f"./dev firmware needs, on Debian: apt-get install {' '.join(missing)}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = jobs.kernel_tests(folder / "tests") + jobs.tricky_cases(folder)
        if is_quick:
            check_arm_simd(small)
            return
        found = check_cortex_m() | check_static_x86(small)
        check_arm(small, jobs.corpus(folder))
        check_jetson(small)
    sizes.report(found)


if __name__ == "__main__":
    main()
