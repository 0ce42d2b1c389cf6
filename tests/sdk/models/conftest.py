import os

import pytest

from tests.models.server import ScriptedServer

PROVIDERS = "OPENAI ANTHROPIC GOOGLE GEMINI AZURE AWS DEEPSEEK DASHSCOPE ALIBABA OLLAMA TOGETHER"


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    """Without a key, no provider's own address can be called."""
    for name in list(os.environ):
        if name.partition("_")[0] in PROVIDERS.split():
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        scripted.configure()
        yield scripted
