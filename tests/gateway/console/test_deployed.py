"""The console as it is deployed: its own gateway over TLS, a cluster, and mail with a login.

The imported tests run here again, since this module's `up` takes the place of the shared one.
"""

import base64
import hashlib
import json
import ssl
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.async_api import expect

from cluster.local import Cluster
from cluster.processes import HOST
from cluster.programs import require
from tests.gateway.console.conftest import MAIL, TEAM, command
from tests.gateway.console.test_analyst_loop import (
    SALES,
    test_a_question_is_followed_up_and_its_data_corrected_and_used_again,  # noqa: F401
)
from tests.gateway.console.test_health import (
    test_search_takes_words_in_any_order_from_goals_files_and_agents,  # noqa: F401
)
from tests.gateway.console.test_pages import (
    button,
    test_a_file_becomes_a_report_whose_mail_is_approved_on_a_phone,  # noqa: F401
)
from tests.kit.tools import servers
from tests.security.meshes import IDENTITY

pytestmark = [
    pytest.mark.xdist_group("deployed console"),
    pytest.mark.filterwarnings("ignore:Session.login_data"),
]


def check_login(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (b"clerk", b"secret"), handled=False)


def trusting(certificate):
    """Chromium's option to trust this one certificate's key."""
    key = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.digest()).decode()}"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    for program in "chromium", "etcd", "postgres":
        require(program)
    folder, authority = tmp_path_factory.mktemp("deployed"), trustme.CA()
    certificate = authority.issue_cert(HOST, IDENTITY)
    tls = {f"AGENCY_TLS_{part}": str(folder / f"{part}.pem") for part in ("CA", "CERT", "KEY")}
    pems = authority.cert_pem, certificate.cert_chain_pems[0], certificate.private_key_pem
    for pem, path in zip(pems, tls.values(), strict=True):
        pem.write_to_path(path)
    tls["AGENCY_TLS_SERVER_NAME"] = IDENTITY
    certificate.configure_cert(context := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    (settings := folder / "agency.yaml").write_text(json.dumps({"mail": MAIL}))
    with ExitStack() as stack:
        secured = {"tls_context": context, "require_starttls": True, "auth_required": True}
        mailbox = stack.enter_context(servers.smtp(authenticator=check_login, **secured))
        smtp = f"smtp://clerk:secret@{mailbox.address}?cafile={tls['AGENCY_TLS_CA']}"
        shared = tls | {"AGENCY_CONFIG": str(settings), "AGENCY_SMTP_URL": smtp}
        cluster = stack.enter_context(Cluster(replicas={"executor": 0}, env=shared, bucket=False))
        # One executor hosts all the teams' roles, which starts sooner than one for each.
        member = shared | cluster.variables
        member |= {
            f"AGENCY_{service.upper()}": cluster[f"{service}-1"].address
            for service in ("registry", "workspace")
        }
        roles = [f"--role={role}" for role in cluster.roles]
        for agents in roles, ["--agents", TEAM]:
            stack.enter_context(command(folder, "serve", "executor", *agents, **member))
        serve = "serve", "gateway", "--listen", f"{HOST}:0"
        gateway = stack.enter_context(command(folder, *serve, AGENCY_SERVER=cluster.address, **tls))
        assert gateway["address"].startswith("https://")
        yield SimpleNamespace(
            address=cluster.address,
            url=gateway["address"],
            token=cluster.token,
            mailbox=mailbox,
            browser_options=[trusting(certificate)],
            authority=tls["AGENCY_TLS_CA"],
        )
    assert "Traceback" not in (folder / "log").read_text()


@pytest.fixture(autouse=True)
def as_a_client(up, isolated, monkeypatch):
    monkeypatch.setenv("AGENCY_TLS_CA", up.authority)
    monkeypatch.setenv("AGENCY_TLS_SERVER_NAME", IDENTITY)
    up.mailbox.envelopes.clear()
    up.mailbox.sessions.clear()


async def test_of_two_mails_in_two_tabs_only_the_approved_one_goes(up, visit, mesh, issue, axe):
    Path("sales.csv").write_text(SALES)
    for _ in range(2):
        await mesh.run("Write a sales report and send it to management", inputs="sales.csv")
    mine, other = [await visit("/inbox", token=await issue(name, "approve")) for name in "ab"]
    cards = mine.locator(".request")
    await expect(cards).to_have_count(2)
    place = await button(cards.first, "Approve").bounding_box()
    await button(other, "Approve").first.click()
    await expect(cards.first).to_contain_text("Already approved by b. Sent")
    await mine.mouse.click(place["x"] + 5, place["y"] + 5)

    up.mailbox.replies["DATA"] = "550 Mailbox full"
    await button(cards.last, "Approve").click()
    await expect(cards.last.locator(".outcome")).to_contain_text("550")
    await expect(cards.last.locator(".outcome .state")).to_have_text("Not sent")
    await axe(mine)
    assert sum(url.endswith("/settle") for url in mine.asked) == 1
    assert [(each.authenticated, bool(each.ssl)) for each in up.mailbox.sessions] == [(True, True)]
