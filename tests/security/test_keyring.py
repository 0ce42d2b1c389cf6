from pathlib import Path

import pytest

from agency._client.home import Home
from agency._rpc import keyring, reloading
from agency.errors import Refused, Unauthenticated
from agency_services.shared.authentication import Credentials

FILE = "# rotated in May\r\n\r\nnew\r\n old \r\nfixed\tAgent workers sales.*, clean\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_token_file_holds_mesh_secrets_and_fixed_credentials(encoding):
    Path("tokens").write_bytes(FILE.encode(encoding))
    credentials = Credentials(keyring.from_file(Path("tokens")))
    assert credentials.secret == "new"
    assert (await credentials.identify("old")).is_admin
    fixed = await credentials.identify("fixed")
    assert (fixed.name, fixed.agents, fixed.is_admin) == ("workers", ["sales.*", "clean"], False)
    signed = Credentials("old").attempt_token("ana", "attempt")
    assert (await credentials.identify(signed)).name == "ana"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no token"),
        ("s\nhunter2 submit", "Line 2 .* Write TOKEN"),
        ("s\nsubmit hunter2 ana", "no role"),
        ("hunter2\nhunter2 submit ana", "earlier line"),
        ("hunter2 submit ana\nhunter2", "earlier line"),
        ("hunter2 submit ana", "needs the mesh's secret"),
    ],
)
def test_a_bad_token_file_is_refused_without_quoting_it(content, message):
    Path("tokens").write_text(content)
    with pytest.raises(Refused, match=message) as refusal:
        Credentials(keyring.from_file(Path("tokens")))
    assert "hunter2" not in str(refusal.value)


async def test_an_empty_secret_makes_nobody_the_admin(monkeypatch):
    with pytest.raises(Refused):
        Credentials("")
    monkeypatch.setattr(reloading, "LOOK_SECONDS", 0)
    credentials, secret = Credentials(Home().keys()), Home().token()
    (Home().path / "token").write_text("")
    with pytest.raises(Unauthenticated):
        await credentials.identify("")
    assert (await credentials.identify(secret)).is_admin
    with pytest.raises(Refused, match="holds no token"):
        Home().token()
