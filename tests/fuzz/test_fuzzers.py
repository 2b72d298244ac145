"""Each fuzz target on its seeds, and on a few mutations that are the same in every run."""

import subprocess

import pytest

from tests.conformance.runner import BIN
from tests.fuzz.run import SECONDS_FOR_AN_INPUT, TARGETS, write_seeds

RUNS = 300


@pytest.mark.parametrize("target", TARGETS)
def test_seeded_mutations_do_no_harm(target, tmp_path):
    seeds = tmp_path / "seeds"
    write_seeds(target, seeds, BIN / "pipit")
    flags = [f"-runs={RUNS}", "-seed=1", f"-timeout={SECONDS_FOR_AN_INPUT}"]
    command = [BIN / f"pipit_{target}_fuzzer", *flags, f"-artifact_prefix={tmp_path}/", seeds]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, f"the input is in {tmp_path}\n{done.stderr[-6000:]}"
    assert "Done" in done.stderr
