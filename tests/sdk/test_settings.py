from pathlib import Path

import pytest

from agency import Refused
from agency._models.calling.choice import choose
from agency.settings import load_settings
from agency_kit.tools import http

SHARED = """
webhook: ${HOOK}
roles: {mail: {timeout: "${PATIENCE}"}, sql: {timeout: 5}}
mail: {from: "${SENDER}"}
connections: {crm: "postgresql://reader:${CRM_PASSWORD}@db/crm"}
http: {services: {crm: {url: "${CRM_URL}", bearer: "${CRM_KEY}"}}}
models: {servers: {openai: {url: "http://localhost:1/v1", api_key: "${MODEL_KEY}"}}}
"""


def test_a_variable_is_needed_only_by_whoever_uses_its_setting():
    Path("agency.yaml").write_text(SHARED)
    settings = load_settings()
    assert settings.for_agent("run_sql", "sql").timeout == 5
    assert choose(settings, "writer", "any", own="ollama:small").model == "ollama:small"
    uses = {
        "HOOK": lambda: settings.require("webhook"),
        "PATIENCE": lambda: settings.for_agent("send_mail", "mail"),
        "SENDER": lambda: settings.section("mail", dict),
        "CRM_PASSWORD": lambda: settings.require("connections", "crm"),
        "CRM_(URL|KEY)": lambda: http.get("@crm/a"),
        "MODEL_KEY": lambda: choose(settings, "writer", "any", own="openai:large"),
    }
    for variable, use in uses.items():
        with pytest.raises(Refused, match=rf"uses \${{{variable}}}, which is not set"):
            use()
