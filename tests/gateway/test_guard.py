import httpx
import pytest

from agency_services.gateway.app import create_app


async def status(path="/missing", **headers):
    app = create_app("127.0.0.1:1", ["Agency.example", "https://other.example:8443/"])
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        return (await client.get(f"http://127.0.0.1:7480{path}", headers=headers)).status_code


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:1", "agency.example", "other.example:8443"])
async def test_loopback_and_the_listed_names_are_answered(host):
    assert await status(host=host, origin=f"https://{host}") == 404


@pytest.mark.parametrize("host", ["rebound.example", "127.0.0.1.rebound.example", "", "[x"])
async def test_any_other_host_name_is_refused(host):
    assert await status(host=host) == 403


@pytest.mark.parametrize("origin", ["http://site.example", "null", "http://127.0.0.1:7481", ""])
async def test_another_origin_is_refused_even_on_the_same_machine(origin):
    assert await status(origin=origin) == 403


async def test_a_probe_may_use_any_name():
    assert await status("/healthz", host="pod.example") == 200
