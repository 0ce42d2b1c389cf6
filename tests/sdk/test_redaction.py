from agency.redaction import without_secrets


def test_a_password_in_a_url_is_hidden_but_advice_on_how_to_write_one_is_not():
    advice = "Write smtp://USER:PASSWORD@HOST:587"
    assert without_secrets(f"{advice}, not smtp://USER:PASSWORD1@HOST:587") == (
        f"{advice}, not smtp://USER:***@HOST:587"
    )
