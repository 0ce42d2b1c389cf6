import pytest

import agency
from agency import File, InputError, Refused, agent
from agency._wording.remedies import Remedy, remedies_in, worded

NEEDS_FILES = "The plan needs the input files. Give it with -i files=…, or a plain value with -p."


@pytest.mark.parametrize(
    "message, remedies",
    [
        (NEEDS_FILES, [Remedy("input", "files")]),
        ("Give one with -i FILE.", [Remedy("input", "")]),
        (
            "Name it with -p date=COLUMN, or two with -p date=YEAR,MONTH.",
            [Remedy("parameter", "date")],
        ),
        ('Go on: -p date="Order Date".', [Remedy("parameter", "date", ("Order Date",))]),
        (
            "Say which with -p overlap=drop|keep.",
            [Remedy("parameter", "overlap", ("drop", "keep"))],
        ),
        ('Task "a" failed: -p most=two does not fit.', [Remedy("parameter", "most")]),
    ],
)
def test_a_messages_remedies_are_data(message, remedies):
    assert remedies_in(message) == remedies


@pytest.mark.parametrize(
    "message", ["mkdir -p out failed.", 'There is no column "use -p x=1".', "Try --force."]
)
def test_a_users_text_and_another_programs_options_stay_as_they_are(message):
    assert (remedies_in(message), worded(message, "console")) == ([], message)


def test_an_interface_leaves_out_a_way_that_it_lacks():
    message = "Split it into several goals, or write a plan file and give it with --plan."
    assert worded(message, "console") == "Split it into several goals."
    assert worded(message, "console", "zh") == "请拆成几个目标。"
    assert worded(message, "terminal") == message


@agent
def count_rows(source: File, date: str = "") -> int:
    """Count a file's rows."""
    raise InputError('It has no dates. Go on with -p date="Order Date".')


async def test_python_gets_remedies_as_data_and_in_its_own_terms(host, tmp_path):
    mesh = await host(count_rows)
    with pytest.raises(Refused, match=r'with inputs=\{"source": …\}') as refusal:
        await mesh.run("count the rows")
    assert refusal.value.remedies == [Remedy("input", "source")]
    with pytest.raises(agency.Refused, match="give plain text with params="):
        await mesh.plan("count the rows", inputs=["absent.csv"])

    (file := tmp_path / "rows.csv").write_text("a\n1\n")
    run = await mesh.run("count the rows", inputs=[file])
    assert run.remedies == [Remedy("parameter", "date", ("Order Date",))]
    for error in run.error, run.tasks[0].error:
        assert error.endswith('Go on with params={"date": "Order Date"}.')
