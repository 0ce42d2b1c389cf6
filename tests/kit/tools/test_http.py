import gzip
import json
import time
from email.utils import formatdate

import pytest

from agency import InputError, ModelAgent, TaskError, agent
from agency.testing import FakeModel, ToolCall, run_agent
from agency_kit.tools import http
from tests.kit.tools import servers


@pytest.fixture
def other():
    with servers.site() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(http.exchange, "_wait", lambda seconds, shown: asked.append(seconds))
    return asked


@pytest.mark.parametrize(
    ("auth", "path", "header"),
    [
        ({"bearer": "t0ken\n"}, "/v1/a", "Bearer t0ken"),
        ({"basic": ["u", "p"]}, "/v1/a", "Basic dTpw"),
        ({"headers": {"Authorization": "Key k"}}, "/v1/a", "Key k"),
        ({"query": {"key": "k"}}, "/v1/a?key=k", None),
    ],
)
def test_a_service_gets_its_credentials(site, configure, auth, path, header):
    configure(http={"services": {"crm": {"url": f"{site.url}/v1/", **auth}}})
    site.on(path, {"名": 1})
    assert http.get("@crm/a").json() == {"名": 1}
    assert site.seen[0].headers["Authorization"] == header


def test_credentials_and_cookies_do_not_follow_a_redirect(site, other, configure):
    configure(http={"services": {"crm": {"url": site.url, "headers": {"X-Key": "k"}}}})
    site.on("/a", status=302, Location=f"{other.url}/b", Set_Cookie="session=1")
    other.on("/b", "moved")
    assert http.get("@crm/a").json() == "moved"
    assert not {"X-Key", "Cookie"} & set(other.seen[0].headers)


def test_the_allow_list_holds_across_redirects_and_pages(site, other, configure):
    configure(http={"allow": [site.url]})
    site.on("/a", status=302, Location=f"{other.url}/b")
    site.on("/list", [1], Link=f'<{other.url}/list>; rel="next"')
    with pytest.raises(InputError, match="not on the allow-list"):
        http.get(f"{site.url}/a")
    with pytest.raises(InputError, match="not on the allow-list"):
        list(http.items(f"{site.url}/list"))
    assert other.seen == []


@pytest.mark.parametrize("path", ["/v10", "/v1/../a", "/v1/%2e%2e/a", "/v1/..%2fa", "/v1/..;/a"])
def test_an_allowed_path_is_a_boundary(site, configure, path):
    configure(http={"allow": [f"{site.url}/v1"]})
    with pytest.raises(InputError, match="not on the allow-list"):
        http.get(site.url + path)
    assert site.seen == []


@agent(tools=http.TOOLS)
def fetch(url: str) -> str:
    return http.get(url).json()


async def test_a_shared_mesh_needs_an_allow_list(site, other, configure, stranger):
    site.on("/", "open")
    configure(http={"services": {"crm": {"url": other.url, "users": ["someone"]}}})
    for url in (site.url, other.url, "@crm/"):
        with pytest.raises(TaskError, match=r"not on the allow-list|no service @crm"):
            await run_agent(fetch, url=url)
    assert site.seen == other.seen == []
    configure(http={"allow": [site.url]})
    assert await run_agent(fetch, url=site.url) == "open"


@pytest.mark.parametrize("listed", [True, False])
async def test_a_model_reads_only_listed_urls(site, configure, listed):
    site.on("/", "the page")
    configure(http={"allow": [site.url]} if listed else {})
    reader = ModelAgent("reader", prompt="Read it.", tools=[http.read_url])
    answer = {"output": "ok", "confidence": 1, "source": ["text"]}
    model = FakeModel([ToolCall("read_url", {"url": site.url}), answer])
    await run_agent(reader, text="go", model=model)
    assert ("the page" if listed else "not on the allow-list") in model.prompts[1]
    assert len(site.seen) == listed


def test_retry_after_is_waited_for(site, waits):
    site.on("/", status=429, Retry_After="7")
    site.on("/", status=503, Retry_After=formatdate(time.time() + 50, usegmt=True))
    site.on("/", "at last")
    assert http.get(site.url).json() == "at last"
    assert waits == [7, pytest.approx(45, abs=5)]
    assert len({request.peer for request in site.seen}) == 1


async def test_an_agent_rides_out_a_rate_limit_in_one_attempt(site):
    site.on("/", status=429, Retry_After="0")
    site.on("/", "at last")
    assert await run_agent(fetch, url=site.url) == "at last"


@pytest.mark.parametrize(("seconds", "waited"), [(3600, 0), (1, 5)])
def test_a_long_wait_is_left_to_the_orchestrator(site, waits, seconds, waited):
    site.on("/", status=429, Retry_After=seconds)
    with pytest.raises(TaskError, match="429") as caught:
        http.get(site.url)
    assert (caught.value.retryable, caught.value.retry_after, len(waits)) == (True, seconds, waited)


def test_a_refusal_is_final_and_shows_no_secret(site, configure):
    configure(http={"services": {"crm": {"url": site.url, "query": {"key": "hunter22"}}}})
    site.on("/?key=hunter22", "the key hunter22 has expired", 401)
    with pytest.raises(TaskError, match=r"401.*has expired") as caught:
        http.get("@crm/")
    assert not caught.value.retryable
    assert "hunter22" not in str(caught.value)


def test_size_is_limited_after_decompression(site):
    site.on("/", gzip.compress(b" " * 5000), Content_Encoding="gzip")
    assert len(http.get(site.url, max_bytes=5000).content) == 5000
    with pytest.raises(InputError, match="limit of 4,999 bytes"):
        http.get(site.url, max_bytes=4999)


@pytest.mark.parametrize(
    ("paging", "pages"),
    [
        ({}, {"/u": {"results": [1, 2], "next": "/u?p=2"}, "/u?p=2": {"results": [3]}}),
        (
            {"items": "data.users", "next": "meta.after", "cursor": "after"},
            {
                "/u": {"data": {"users": [1, 2]}, "meta": {"after": "x y"}},
                "/u?after=x+y": {"data": {"users": [3]}, "meta": {"after": None}},
            },
        ),
        ({"page": "p"}, {"/u?p=1": [1, 2], "/u?p=2": [3], "/u?p=3": []}),
        ({"offset": "o"}, {"/u?o=0": [1, 2], "/u?o=2": [3], "/u?o=3": []}),
    ],
)
def test_every_page_is_read(site, paging, pages):
    for path, page in pages.items():
        site.on(path, page)
    assert list(http.items(f"{site.url}/u", http.Paging(**paging))) == [1, 2, 3]


def test_link_headers_are_followed(site):
    site.on("/u?n=2", [1, 2], Link='</u?n=2&p=2>; rel="next"')
    site.on("/u?n=2&p=2", [3])
    assert list(http.items(f"{site.url}/u", query={"n": 2})) == [1, 2, 3]


@pytest.mark.parametrize(
    ("page", "paging", "cause"),
    [
        ({"data": [1], "has_more": True}, {}, "has more pages"),
        ({"data": [1], "next": "/u"}, {}, "same page twice"),
        ({"data": [1], "next": "/u"}, {"max_pages": 1}, "over 1 pages"),
        ({"a": [1], "b": [2]}, {}, "no one list"),
        ({"data": [1], "cursor": "x"}, {"next": "cusror", "cursor": "c"}, "no field cusror"),
    ],
)
def test_paging_never_stops_short_in_silence(site, page, paging, cause):
    site.on("/u", page)
    with pytest.raises(InputError, match=cause):
        list(http.items(f"{site.url}/u", http.Paging(**paging)))


@agent(tools=[http.send_request], retries=1)
def refund(url: str) -> str:
    return http.send_request("POST", url, {"amount": 5})


@pytest.mark.parametrize(
    ("status", "state", "requests"),
    [
        (200, "done", 1),
        (429, "done", 2),
        (400, "failed", 1),
        (500, "blocked", 1),
        (None, "blocked", 1),
    ],
)
async def test_a_change_needs_approval_and_is_repeated_only_if_declined(
    host, site, configure, status, state, requests
):
    configure(http={"allow": [site.url]})
    site.on("/", "first", status)
    site.on("/", "second")
    mesh = await host(refund)
    run = await mesh.run(
        plan={"tasks": [{"id": "r", "capability": "refund", "params": {"url": site.url}}]}
    )
    assert (run.state, site.seen) == ("blocked", [])
    await mesh.approve(run.run_id)
    assert ((await mesh.wait(run.run_id)).state, len(site.seen)) == (state, requests)
    assert json.loads(site.seen[0].body) == {"amount": 5}
    assert len({request.headers["Idempotency-Key"] for request in site.seen} - {None}) == 1


def test_a_key_that_an_api_echoes_is_masked_and_its_next_page_still_read(site, configure):
    service = {"url": site.url, "bearer": "s3cr/et+key", "query": {"version": "2024-01-01"}}
    configure(http={"services": {"crm": service}})
    link = "/u?access_token=s3cr%2Fet%2Bkey"
    first = {"results": [{"day": "2024-01-01", "self": link}], "next": link}
    site.on("/u?version=2024-01-01", first, X_Echo="s3cr/et+key")
    site.on(f"{link}&version=2024-01-01", {"results": [2]})
    reply = http.get("@crm/u")
    assert (reply.json()["next"], reply.headers["x-echo"]) == ("/u?access_token=***", "***")
    assert b"s3cr" not in reply.content
    assert list(http.items("@crm/u")) == [{"day": "2024-01-01", "self": "/u?access_token=***"}, 2]
