import html
import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from agency.redaction import masked, without_secrets


@pytest.mark.parametrize("password", ["PASSWORD", "PASSWORD1"])
def test_a_password_in_a_url_is_hidden_however_it_is_spelled(password):
    assert without_secrets(f"not smtp://USER:{password}@HOST:587") == "not smtp://USER:***@HOST:587"


def test_advice_on_how_to_write_a_url_is_left_whole():
    advice = "Write smtp://LOGIN@HOST:587, where LOGIN is USER:PASSWORD"
    assert without_secrets(advice) == advice


@pytest.mark.parametrize(
    "encode",
    [
        str,
        quote_plus,
        html.escape,
        lambda text: quote(text, safe="").lower(),
        lambda text: quote(quote(text, safe=""), safe=""),
        lambda text: json.dumps(text).replace("/", "\\/"),
        *(lambda text, n=n: b64encode(f"{'u' * n}{text}".encode()).decode() for n in range(3)),
    ],
)
def test_a_secret_is_hidden_however_it_is_encoded(encode, monkeypatch):
    secret = "k3y/with+odd=chars&more é-0123456789"
    monkeypatch.setenv("CRM_API_KEY", secret)
    for hidden in masked(f"<{encode(secret)}>", [secret]), without_secrets(f"<{encode(secret)}>"):
        assert "***" in hidden
        assert len(hidden) < 12


def test_a_secret_is_hidden_as_soon_as_its_variable_changes(monkeypatch):
    for secret in "the-first-secret", "the-second-secret":
        assert without_secrets(secret) == secret
        monkeypatch.setenv("CRM_API_KEY", secret)
        assert without_secrets(secret) == "***"
