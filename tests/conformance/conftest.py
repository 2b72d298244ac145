import pytest

from tests.conformance.runner import Runner


@pytest.fixture(scope="module")
def runner():
    with Runner() as shared:
        yield shared
