"""The size of code in firmware, and the most that it may grow to."""

import re
import subprocess
import sys
from pathlib import Path

# A few percent above the sizes in docs/embedding.md, so that growth is a decision. The limits there
# are the most that these may become.
BUDGETS = {
    "core, Cortex-M7": 38_000,
    "core, x86-64": 48_000,
    "digit image, Cortex-M7": 61_000,
    "MobileNetV2 program, static x86-64": 1_490_000,
}


def tool(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def symbols_of(prefix: str, file: Path) -> set[str]:
    return {line.split()[-1] for line in tool(f"{prefix}nm", file).splitlines() if line}


def code_bytes(prefix: str, file: Path) -> int:
    """Code, constants and initial data: all that a stripped image holds."""
    text, data = tool(f"{prefix}size", file).splitlines()[1].split()[:2]
    return int(text) + int(data)


def core_bytes(prefix: str, archive: Path, bare_archive: Path) -> int:
    """Of `archive`, what the calls of pipit.h that bare metal has need, without any kernel."""
    calls = re.findall(r" T (pipit_(?!training_)\w+)", tool("arm-none-eabi-nm", bare_archive))
    linked = archive.with_name("core.o")
    wanted = [f"--undefined={call}" for call in calls]
    tool(f"{prefix}ld", "--relocatable", "--gc-sections", *wanted, archive, "-o", linked)
    return code_bytes(prefix, linked)


def report(sizes: dict[str, int]) -> None:
    print(f"\n{'stripped, without weights':<36}{'bytes':>10}{'budget':>10}")
    for name, size in sizes.items():
        print(f"{name:<36}{size:>10}{BUDGETS[name]:>10}")
    if grown := [name for name, size in sizes.items() if size > BUDGETS[name]]:
        sys.exit(f"over the budget in tests/firmware/sizes.py: {'; '.join(grown)}")
