import pytest

from tests.conformance.cases import CASES, worst_error


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(runner, folder):
    assert worst_error(runner, folder) <= 1e-4
