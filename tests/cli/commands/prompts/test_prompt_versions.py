import pytest

FILE = "--agents", "chain.yaml"


def test_versions_are_listed_compared_and_pinned(agency, server, chain):
    server.configure()
    agency("run", *chain())
    edited = chain("Write a reply.")
    old, new = agency("prompts", "list", "draft", *FILE, "--json").json
    assert [(v["reason"], v["live"]) for v in (old, new)] == [
        ("try Draft", False),
        ("try Write", True),
    ]
    assert "-Draft a reply.\n+Write a reply." in agency("prompts", "diff", "draft").out
    assert agency("prompts", "pin", "draft", old["version"][:5]).status == 0
    assert agency("run", *edited, "--json").output("draft") == "Draft"
    assert "pinned" in agency("prompts").out
    agency("prompts", "unpin", "draft")
    assert agency("run", *edited, "--json").output("draft") == "Write"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["diff", "draft"], "only one prompt version"),
        (["pin", "draft", "zzz"], "no one prompt version"),
        (["pin", "draft", ""], "no one prompt version"),
        (["unpin", "daft"], 'Did you mean "draft"'),
    ],
)
def test_an_unknown_agent_or_version_is_refused(agency, chain, words, said):
    chain()
    refused = agency("prompts", *FILE, *words)
    assert (refused.status, said in refused.err) == (2, True)
