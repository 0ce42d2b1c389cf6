"""The console's JSON, as a program or another site could ask for it."""

import re
import ssl
from pathlib import Path

import httpx
import pytest
import trustme

from agency_services.gateway.console import routes, sessions
from tests.gateway.console import team
from tests.kit.tools import servers
from tests.plans import plan, task, until

pytestmark = pytest.mark.xdist_group("console")

STATIC = Path(routes.__file__).with_name("static")


async def waiting(api, run):
    (request,) = (await api.get(f"runs/{run.run_id}")).json()["requests"]
    return request, {name: request[name] for name in ("request_id", "content_hash")}


async def test_an_approval_needs_the_role_and_the_hash_of_what_was_shown(api, mesh, up):
    run = await mesh.run(plan=plan(team.announce), params={"message": "hello"})
    _, shown = await waiting(api, run)
    address, admin = f"runs/{run.run_id}/settle", {"authorization": f"Bearer {up.token}"}
    approval = shown | {"answer": "approve"}
    assert (await api.post(address, json=approval)).status_code == 403
    for other, status in ("0" * 64, 409), ("", 400):
        refused = await api.post(address, json=approval | {"content_hash": other}, headers=admin)
        assert refused.status_code == status
    assert (await mesh.get(run.run_id)).state == "blocked"
    assert (await api.post(address, json=approval, headers=admin)).status_code == 200
    assert (await mesh.get(run.run_id, wait=True)).state == "done"


async def test_an_approver_sees_a_large_input_whole(api, mesh):
    source = task(team.echo, params={"text": "x" * 70_000 + "end"})
    run = await mesh.run(plan=plan(source, task(team.announce, inputs={"message": "echo.text"})))
    request, _ = await waiting(api, run)
    assert dict(request["content"]["object"])["message"] == {"text": "x" * 70_000 + "end"}
    assert not request["cut"]


async def test_no_data_is_given_without_a_valid_token(up):
    mounted = routes.console_routes(sessions.Tickets())[1].routes
    async with httpx.AsyncClient(base_url=f"{up.url}/api", trust_env=False) as client:
        for route in (route for route in mounted if route.path != "/session"):
            path, method = re.sub(r"\{\w+\}", "abcd", route.path), min(route.methods)
            assert (await client.request(method, path)).status_code == 401, path
        wrong = {"authorization": "Bearer wrong"}
        assert (await client.get("runs", headers=wrong)).status_code == 401
        assert (await client.post("uploads", content=b"x", headers=wrong)).status_code == 401


async def test_the_cookie_is_of_no_use_without_its_key_or_from_another_site(up, token, issue):
    async with httpx.AsyncClient(base_url=f"{up.url}/api", trust_env=False) as client:
        executor = await client.post("session", json={"token": await issue("robot", "agent")})
        assert executor.status_code == 403
        signed_in = await client.post("session", json={"token": f" {token}\n"})
        assert re.search("HttpOnly.*SameSite=strict", signed_in.headers["set-cookie"])
        key = {"x-agency-session": signed_in.json()["key"]}
        assert (await client.get("runs", headers=key)).status_code == 200
        assert (await client.get("runs")).status_code == 401
        for foreign in {"origin": "http://site.example"}, {"host": "site.example"}:
            assert (await client.get("runs", headers=key | foreign)).status_code == 403
        client.cookies.clear()
        assert (await client.get("runs", headers=key)).status_code == 401


async def test_another_users_run_task_and_file_are_not_shown(api, mesh, issue):
    run = await mesh.run(plan=plan(team.write_page), params={"page": "<p>Mine"})
    file = f"objects/{run.message.files[0].object}?submitter={run.message.submitter}"
    own = await api.get(file)
    assert (own.text, own.headers["content-type"]) == ("<p>Mine", "application/octet-stream")
    other = {"authorization": f"Bearer {await issue('other', 'submit')}"}
    for path in f"runs/{run.run_id}", f"runs/{run.run_id}/task?id=write_page", file:
        assert (await api.get(path)).status_code == 200
        assert (await api.get(path, headers=other)).status_code in (403, 404)


async def test_a_typed_path_or_address_is_never_read(api, mesh, tmp_path):
    (tmp_path / "private.txt").write_text("one two")
    with servers.site() as site:
        for typed in str(tmp_path / "private.txt"), f"http://127.0.0.1:{site.server_port}/a.txt":
            for given in (
                {"params": [["file", typed]]},
                {"files": [{"name": "file", "file": typed}]},
                {"connection": typed},
                {"plan": typed, "capability": ""},
            ):
                refused = await api.post("runs", json={"capability": "measure"} | given)
                assert refused.status_code == 400, given
        assert site.seen == []
    assert await mesh.runs() == []


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "plans", b"{"),
        ("POST", "plans", b"[" * 5000),
        ("POST", "plans", b'{"goal": " "}'),
        ("POST", "plans", b'{"goal": "\\ud800"}'),
        ("POST", "session", b" " * 5000),
        ("POST", "runs/abcd/steer", b'{"action": "delete"}'),
        ("GET", "runs?state=odd", b""),
        ("GET", "runs?page=x", b""),
        ("GET", "runs/abcd?page=-1", b""),
        ("GET", "health?runs=0", b""),
        ("GET", "objects/..%5Ctoken", b""),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_request_is_refused_with_its_cause(api, method, path, body):
    refused = await api.request(method, path, content=body)
    assert refused.status_code == 400
    assert refused.json()["error"].endswith((".", "?"))


async def test_any_agent_offers_a_queue_whose_corrections_add_up(api, mesh):
    run = await mesh.run(plan=plan(team.book), params={"title": "Doubtful invoices"})
    wrong = await api.post(f"runs/{run.run_id}/review", json={"choices": {"0": "food"}})
    assert wrong.status_code == 400
    for row, account in enumerate(["travel", "office"]):
        (card,) = (await api.get("reviews")).json()
        assert (card["run_id"], card["title"]) == (run.run_id, "Doubtful invoices")
        sent = await api.post(f"runs/{run.run_id}/review", json={"choices": {row: account}})
        run = await mesh.wait(sent.json()["run_id"])
    assert run.task("book").output == [
        {"id": "0", "text": "Taxi", "account": "travel"},
        {"id": "1", "text": "Taxi", "account": "office"},
    ]


async def test_a_faulty_queue_shows_its_fault(api, mesh):
    await mesh.run(plan=plan(team.book))
    (card,) = (await api.get("reviews")).json()
    assert card["title"].startswith("review.json is no review queue: title")


async def test_a_run_without_a_queue_has_none_to_review(api, mesh):
    run = await mesh.run(plan=plan(team.echo), params={"text": "x"})
    assert (await api.get(f"runs/{run.run_id}/review")).status_code == 404
    assert (await api.get("reviews")).json() == []


async def test_a_large_plan_is_folded_and_paged(api, mesh):
    source = task(team.count_to, params={"most": 1})
    echoes = [task(team.echo, f"e{n}", params={"text": "x"}, after=["count_to"]) for n in range(70)]
    run = await mesh.run(plan=plan(source, *echoes))
    shown = (await api.get(f"runs/{run.run_id}", params={"page": 1, "search": "ECHO"})).json()
    nodes = [(node["id"], node["ended"], node["state"]) for node in shown["graph"]["nodes"]]
    assert nodes == [("count_to", 1, "done"), ("echo", 70, "done")]
    assert shown["graph"]["edges"] == [["count_to", "echo"]]
    assert [row["task_id"] for row in shown["rows"]] == [f"e{n}" for n in range(50, 70)]


async def test_an_agents_load_counts_the_items_that_it_is_running(api, mesh, tmp_path):
    each = task(team.gated, for_each={"gate": "count_to"})
    run = await mesh.start(plan=plan(task(team.count_to, params={"most": 10}), each))
    await until(mesh, run, "attempt_started", "gated[7]")
    gated = next(agent for agent in (await api.get("agents")).json() if agent["name"] == "gated")
    assert (gated["running"], gated["pending"], gated["slots"]) == (8, 2, 8)


async def test_a_gateway_alone_serves_tls_under_its_listed_names(gateway, token, tmp_path):
    authority, pem = trustme.CA(), str(tmp_path / "both.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust := ssl.create_default_context())
    variables = {"AGENCY_TLS_CERT": pem, "AGENCY_TLS_KEY": pem}
    with gateway(AGENCY_GATEWAY_HOSTS="a.example, b.example", **variables) as url:
        async with httpx.AsyncClient(base_url=url, verify=trust, trust_env=False) as client:
            assert (await client.get("/healthz")).text == "ok\n"
            page = await client.get("/", headers={"host": "b.example"})
            assert "default-src 'none'" in page.headers["content-security-policy"]
            assert (await client.get("/", headers={"host": "c.example"})).status_code == 403
    assert url.startswith("https://")
    assert not (tmp_path / "home").exists()


def test_each_of_the_consoles_phrases_has_its_chinese():
    scripts = [path for path in STATIC.rglob("*.js") if path.parent.name != "vendor"]
    used = {text for path in scripts for text in re.findall(r'\bt\("(.*?)"', path.read_text())}
    chinese = dict(re.findall(r'^  "(.*)": "(.*)"', (STATIC / "chinese.js").read_text(), re.M))
    assert chinese.keys() == used
    for english, translated in chinese.items():
        assert set(re.findall(r"\{\d\}", english)) == set(re.findall(r"\{\d\}", translated))
