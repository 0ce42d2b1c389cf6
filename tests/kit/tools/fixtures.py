"""Fixtures that the tests of the tools, their agents and the examples share."""

from pathlib import Path

import pytest
import yaml

from agency import Context
from tests.kit.tools import servers


@pytest.fixture
def configure():
    """Writes the test's agency.yaml."""
    return lambda **sections: Path("agency.yaml").write_text(yaml.safe_dump(sections))


@pytest.fixture
def stranger(monkeypatch):
    """Agents see their run as submitted by this user, who is not the admin."""
    monkeypatch.setattr(Context, "submitter", "visitor")
    return "visitor"


@pytest.fixture
def mailbox(monkeypatch):
    with servers.smtp() as mailbox:
        monkeypatch.setenv("AGENCY_SMTP_URL", f"smtp://{mailbox.address}")
        yield mailbox


@pytest.fixture
def site():
    with servers.site() as server:
        yield server
