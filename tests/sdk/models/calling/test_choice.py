import pytest

from agency import Refused
from agency._models.calling.choice import choose
from agency.settings import Settings
from agency.v1.executor_pb2 import RunFacts

URL = "http://127.0.0.1:9/v1"


def endpoint(own="", run=None, **settings):
    return choose(Settings(**settings), "a", "r", run, own).endpoints[0]


def test_the_nearest_setting_wins(monkeypatch):
    given = {"models": {"default": "openai:default"}}
    assert endpoint(**given).name == "default"
    monkeypatch.setenv("AGENCY_MODEL", "openai:environment")
    assert endpoint(**given).name == "environment"
    for name, more in [
        ("run", {"run": RunFacts(model="openai:run")}),
        ("own", {"own": "openai:own"}),
        ("role", {"roles": {"r": {"model": "openai:role"}}}),
        ("agent", {"agents": {"a": {"model": "openai:agent"}}}),
    ]:
        given |= more
        assert endpoint(**given).name == name


def test_a_url_serves_its_providers_models_and_no_others():
    models = {"default": "openai:a", "url": URL}
    assert endpoint("openai:b", models=models).url == URL
    assert endpoint("anthropic:b", models=models).url == ""


def test_a_runs_url_gets_no_key_that_belongs_elsewhere(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "providers")
    models = {"servers": {"openai": {"url": URL, "api_key": "tied", "headers": {"a": "b"}}}}
    assert endpoint("openai:a").key == ""
    assert endpoint("openai:a", models=models).key == "tied"
    for _ in range(2):
        other = endpoint(run=RunFacts(model="openai:a", model_url=URL + "x"), models=models)
        assert (other.key, other.headers) == ("", ())
        models["servers"]["openai"]["url"] = ""


def test_any_provider_of_the_library_is_known_but_a_run_may_not_use_the_hosts_login():
    assert endpoint("together:meta/llama").provider == "together"
    with pytest.raises(Refused, match="may not choose it"):
        endpoint(run=RunFacts(model="claude-agent:opus"))


def test_a_name_keeps_its_own_colon():
    assert endpoint("ollama:qwen3:8b").name == "qwen3:8b"
    assert endpoint(run=RunFacts(model="qwen2.5:7b", model_url=URL)).name == "qwen2.5:7b"


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"default": "opnai:a"}, 'Did you mean "openai"'),
        ({"default": "gpt"}, "PROVIDER:NAME"),
        ({"default": "openai:a", "url": "localhost:80"}, "cannot be a model's URL"),
        ({"default": "openai:a", "url": "http://me:secret@localhost"}, r"me:\*\*\*@"),
        ({"defalt": "openai:a"}, "defalt"),
    ],
)
def test_a_faulty_setting_is_refused(models, message):
    with pytest.raises(Refused, match=message):
        endpoint(models=models)
