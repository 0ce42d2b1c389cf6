import json
import os
import subprocess
import sys
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.async_api import async_playwright, expect

import agency
from agency._client.home import Home
from agency._rpc import keyring
from agency.v1.token_pb2 import CreateTokenRequest, Principal
from cluster import programs
from tests.kit.tools import servers
from tests.models.server import ScriptedServer, rated

TEAM = Path(__file__).with_name("team.py")
PATIENCE_MS = 60_000
MAIL = {"from": "agency@example.com", "groups": {"management": ["a@example.com"]}}


@contextmanager
def command(folder, *arguments, **variables):
    """A command that keeps running, and what it says once it is ready."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AGENCY_", "OTEL_"))}
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "agency_cli", *map(str, arguments), "--json"],
            cwd=folder,
            env=kept | {"AGENCY_HOME": str(folder / "home")} | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
        )
    with process:
        try:
            ready = json.loads(process.stdout.readline())
            assert "address" in ready, ready
            yield ready
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="session")
def up(tmp_path_factory):
    """One `agency up` for all of these tests, with a mail server and a model server."""
    folder = tmp_path_factory.mktemp("console")
    script = ScriptedServer(lambda request: rated("Rain at last", "text"))
    with servers.smtp() as mailbox, script as model:
        settings = {
            "mail": MAIL,
            "archive": {"records": {"url": str(folder / "records"), "users": ["*"]}},
            "connections": {"shop": {"url": f"sqlite:///{folder / 'shop.db'}", "users": ["*"]}},
            "agents": {
                "headline": {"model": "openai:scripted", "model_url": model.url},
                "extract_feedback": {"min_confidence": 0.99},
            },
        }
        (folder / "agency.yaml").write_text(json.dumps(settings))
        with command(
            folder,
            *("up", "--console", "127.0.0.1:0", "--agents", TEAM),
            AGENCY_SMTP_URL=f"smtp://{mailbox.address}",
            AGENCY_TRACE_URL="https://traces.example/trace/{trace_id}",
        ) as ready:
            yield SimpleNamespace(
                folder=folder,
                address=ready["address"],
                link=ready["console"],
                url=ready["console"].partition("/#")[0],
                token=Home(folder / "home").token(),
                mailbox=mailbox,
                browser_options=[],
            )
    assert "Traceback" not in (folder / "log").read_text()


@pytest.fixture
def gateway(up, tmp_path):
    """A gateway in a process of its own, as a context manager that gives its URL."""

    @contextmanager
    def start(listen="127.0.0.1:0", **variables):
        arguments = "serve", "gateway", "--listen", listen
        with command(tmp_path, *arguments, AGENCY_SERVER=up.address, **variables) as ready:
            yield ready["address"]

    return start


@pytest.fixture
async def issue(up):
    """`await issue(name, role, …)` gives a new token."""
    async with agency.connect(up.address, token=up.token) as admin:

        async def create(name, *roles):
            agents = ["*"] * ("agent" in roles)
            who = Principal(name=name, roles=keyring.roles_named(roles), agents=agents)
            call = admin.connection.tokens.CreateToken
            return (await admin.connection.call(call, CreateTokenRequest(principal=who))).token

        yield create


@pytest.fixture
async def token(issue, tmp_path):
    """Each test is a user of its own, who may only submit and so sees only that test's runs."""
    return await issue(tmp_path.name, "submit")


@pytest.fixture
async def mesh(up, token):
    """That user's client. No run is left waiting for the next test's approver."""
    async with agency.connect(up.address, token=token) as client:
        yield client
        for state in ("blocked", "running"):
            for run in await client.runs(state=state):
                await client.cancel(run.run_id)


@pytest.fixture
async def api(up, token):
    headers = {"authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(
        base_url=f"{up.url}/api", headers=headers, timeout=60, trust_env=False
    ) as client:
        yield client


@pytest.fixture
async def visit(up, token):
    """`await visit(address)` gives a signed-in page. Any error that it logs fails the test."""
    chromium, pages = programs.require("chromium"), []
    expect.set_options(timeout=PATIENCE_MS)
    async with AsyncExitStack() as stack:
        driver = await stack.enter_async_context(async_playwright())
        options = ["--disable-background-networking", *up.browser_options]
        browser = await driver.chromium.launch(executable_path=chromium, args=options)
        stack.push_async_callback(browser.close)

        async def open_page(address="", *, token=token, url=up.url, **options):
            pages.append(page := await browser.new_page(**options))
            page.set_default_timeout(PATIENCE_MS)
            page.errors, page.asked = [], []
            page.on("console", lambda m: m.type == "error" and page.errors.append(m.text))
            page.on("pageerror", lambda error: page.errors.append(str(error)))
            page.on("request", lambda request: page.asked.append(request.url))
            page.own = url, f"blob:{url}"
            await page.goto(f"{url}/#{address}")
            if token:
                await page.locator("input[name=token]").fill(token)
                await page.keyboard.press("Enter")
                await page.locator("header nav").wait_for()
            return page

        yield open_page
    for page in pages:
        assert page.errors == []
        assert [url for url in page.asked if not url.startswith(page.own)] == []


@pytest.fixture
def axe():
    """`await axe(page)` fails on any serious finding of axe-core's."""
    script = programs.ROOT / ".tools/lib/node_modules/axe-core/axe.min.js"
    if not script.exists():
        give_up = pytest.fail if os.environ.get("AGENCY_TEST_REQUIRE_SERVERS") else pytest.skip
        give_up("axe-core is not installed; install npm and run `make test`")

    async def check(page):
        await page.evaluate(script.read_text())
        found = await page.evaluate("axe.run({iframes: false, resultTypes: ['violations']})")
        serious = [
            each for each in found["violations"] if each["impact"] in ("serious", "critical")
        ]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []

    return check
