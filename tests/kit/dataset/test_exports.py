import pytest

from tests.kit.dataset.exports import outcome


@pytest.mark.parametrize("seed", range(12))
def test_a_generated_export_gets_its_known_totals(seed):
    assert outcome(seed)[0] == "right"
