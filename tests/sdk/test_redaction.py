import pytest

from agency.redaction import without_secrets


@pytest.mark.parametrize("password", ["PASSWORD", "PASSWORD1"])
def test_a_password_in_a_url_is_hidden_however_it_is_spelled(password):
    assert without_secrets(f"not smtp://USER:{password}@HOST:587") == "not smtp://USER:***@HOST:587"


def test_advice_on_how_to_write_a_url_is_left_whole():
    advice = "Write smtp://LOGIN@HOST:587, where LOGIN is USER:PASSWORD"
    assert without_secrets(advice) == advice
