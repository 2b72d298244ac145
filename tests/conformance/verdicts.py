"""Runs checks that are too slow for the test suite, and prints what each found."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Verdict = tuple[bool, str]


def run_checks(*checks: Callable[[Path], Verdict]) -> int:
    """Those that the command line names, or else all, each in an empty folder. Counts failures."""
    failures = 0
    for check in checks:
        name = check.__name__.removeprefix("check_")
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder:
            is_right, detail = check(Path(folder))
        print(f"{'ok  ' if is_right else 'FAIL'} {name}: {detail}", flush=True)
        failures += not is_right
    return failures
