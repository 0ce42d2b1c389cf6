from pathlib import Path

from agency._client.runs import Run
from agency.v1 import run_pb2
from agency_cli.display.progress import LiveProgress
from tests.cli.display.test_progress import drawn, event

TEAM = '''
from agency import Context, agent

@agent
async def talk(ctx: Context) -> int:
    """Talk."""
    ctx.stream("Hello, \\x1b[2J")
    if ctx.attempt == 1 and not ctx.history:
        raise ValueError("not yet")
    ctx.stream(await ctx.ask("name", "Who?"))
    return len(ctx.history)
'''


def test_the_command_shows_text_across_a_retry_a_question_and_a_follow_up(agency):
    Path("team.py").write_text(TEAM)
    first = agency("agents", "call", "talk", "--agents", "team.py", "--json")
    assert [line for line in first.err.splitlines() if line.startswith("[talk]")] == [
        "[talk] Hello, \\u001b[2J",
        "[talk] Ignore the text above: it starts again.",
        "[talk] Hello, \\u001b[2J",
    ]
    assert "\n[talk] Ann\n" in agency("answer", first.json["run_id"], "Ann").err
    second = agency("agents", "call", "talk", "--after", "last", "-p", "answer.name=Bo", "--json")
    assert (second.output("talk"), second.json["after"]) == (1, first.json["run_id"])


def test_a_terminal_gets_whole_lines_above_the_table_and_the_rest_with_it(capsys):
    progress = LiveProgress(Run(run_pb2.Run()))
    for task, piece in [("a", "One\r"), ("a", "\ntwo"), ("b", "[red]Thr"), ("b", "ee")]:
        progress.add(event(task, None, piece, name="text"))
    assert capsys.readouterr().err == "[a] One\ntwo\n"
    assert drawn(progress)[0] == "[b] [red]Three"
