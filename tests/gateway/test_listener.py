import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from starlette.applications import Starlette

from agency._rpc import reloading
from agency.errors import Refused
from agency_services.gateway import listener
from agency_services.gateway.listener import listening


@pytest.mark.parametrize(
    ("address", "cause"),
    [("0.0.0.0:0", "needs TLS"), ("[::]:0", "needs TLS"), ("7480", "a host and a port")],
)
async def test_an_address_that_is_unsafe_or_incomplete_is_refused(address, cause):
    with pytest.raises(Refused, match=cause):
        async with listening(Starlette(), address):
            pass


async def test_a_taken_port_is_refused_only_if_it_was_asked_for(monkeypatch):
    async with listening(Starlette(), "127.0.0.1:0") as first:
        monkeypatch.setattr(listener, "USUAL_PORT", int(first.rpartition(":")[2]))
        async with listening(Starlette(), None) as second:
            assert second != first
        with pytest.raises(Refused, match="in use"):
            async with listening(Starlette(), first.removeprefix("http://")):
                pass


async def test_a_renewed_certificate_is_served_without_a_restart(monkeypatch):
    def renew():
        authority, trust = trustme.CA(), ssl.create_default_context()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        authority.configure_trust(trust)
        return httpx.AsyncClient(verify=trust, trust_env=False)

    pem = str(Path("both.pem").absolute())
    monkeypatch.setenv("AGENCY_TLS_CERT", pem)
    monkeypatch.setenv("AGENCY_TLS_KEY", pem)
    monkeypatch.setattr(reloading, "LOOK_SECONDS", 0)
    first = renew()
    async with listening(Starlette(), "127.0.0.1:0") as url, first:
        assert (await first.get(url)).status_code == 404
        async with renew() as second:
            assert (await second.get(url)).status_code == 404
