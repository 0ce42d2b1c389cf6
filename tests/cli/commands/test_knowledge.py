from pathlib import Path

TEAM = '''
from agency import Context, agent
from agency.knowledge import search_knowledge

@agent(tools=[search_knowledge])
async def look_up(query: str, ctx: Context) -> list[str]:
    """Look something up."""
    ctx.deliver("report.md", "# Finding\\n\\nFerries are late in winter.")
    ctx.deliver("report.html", "<p>Ferries are late in winter.")
    return [f"{match.location}: {match.text}" for match in await search_knowledge(query)]
'''


def save(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def test_files_are_added_found_listed_replaced_and_removed(agency):
    save("a/rules.md", "# 政策\n\n## 退款\n\n客户可在三十天内申请。")
    save("b/rules.md", "Staff may travel by train.")
    assert len(agency("knowledge", "add", "a/rules.md", "b/rules.md", "--json").json) == 2
    [match] = agency("knowledge", "search", "退款", "--json").json
    assert (match["source"], match["location"]) == (str(Path("a/rules.md").resolve()), "退款")
    save("b/rules.md", "Staff may travel by ferry.")
    assert agency("knowledge", "add", "b/rules.md").out.startswith("Replaced")
    assert agency("knowledge", "search", "train", "--json").json == []
    assert "paragraph 1\n    Staff may" in agency("knowledge", "search", "a", "ferry").out
    assert agency("knowledge", "remove", "b/rules.md", match["document"][:6]).status == 0
    assert agency("knowledge", "list", "--json").json == []
    assert agency("knowledge", "remove", "b/rules.md").status == 2


def test_one_bad_file_adds_nothing(agency):
    save("good.txt", "Some words.")
    save("bad.pdf", "%PDF-1.4 cut short")
    for bad, cause in [("bad.pdf", "is damaged"), ("none.txt", "no file"), (".", "is a folder")]:
        result = agency("knowledge", "add", "good.txt", bad)
        assert (result.status, cause in result.err) == (2, True)
    assert agency("knowledge", "list", "--json").json == []


def test_a_long_document_is_found_in_short_passages(agency):
    save("long.txt", "Nothing happens here. " * 2000 + "The key is under the mat.")
    agency("knowledge", "add", "long.txt")
    [match] = agency("knowledge", "search", "key", "--json").json
    assert match["text"].endswith("under the mat.")
    assert len(match["text"]) < 1000


def test_an_agent_finds_what_an_earlier_run_reported(agency):
    save("team.py", TEAM)
    call = "agents", "call", "look_up", "-p", "query=ferry", "--agents", "team.py", "--json"
    first = agency(*call)
    assert first.output("look_up") == []
    [added] = agency("knowledge", "add", "--run", first.json["run_id"][:6], "--json").json
    assert added["source"] == f"run {first.json['run_id']}/report.md"
    assert agency(*call).output("look_up") == ["Finding: Finding\nFerries are late in winter."]
