from functools import partial
from types import SimpleNamespace

import pytest

from agency import File, TaskError
from agency_kit.dataset import describe
from agency_teams.describe.proposer import propose
from tests.kit.dataset.totals import days, figures, said, write

DAYS = days("2024-01-01", "2024-01-20")


def proposed(tmp_path, header, rows, reply, cell_values=True):
    """The dataset, and what the model was shown."""
    shown = []

    def ask_sync(instructions, data, output, **options):
        shown.append(data)
        if isinstance(reply, Exception):
            raise reply
        return output.model_validate(reply)

    model = SimpleNamespace(dry_run=False, cell_values=cell_values, ask_sync=ask_sync)
    ctx = SimpleNamespace(model=model, meta=SimpleNamespace(notes=[]), log=lambda *_, **__: None)
    file = File.from_path(write(header, rows))
    return describe([file], tmp_path, propose=partial(propose, ctx)), shown


def kinds(**columns):
    return {"kinds": [{"column": f"sales.{name}", "kind": kind} for name, kind in columns.items()]}


FINNISH = (["päivä", "kpl", "hinta"], [(day, 30 + day.day % 3, 2.5 + day.day) for day in DAYS])
REVENUE = sum(count * price for _, count, price in FINNISH[1])


def test_a_model_names_what_no_word_list_knows(tmp_path):
    dataset, _ = proposed(tmp_path, *FINNISH, kinds(kpl="quantity", hinta="price"))
    assert figures(dataset, "revenue") == REVENUE
    assert "A model proposed" in said(dataset)


def test_evidence_overrules_a_model(tmp_path):
    rows = [
        (*row, row[1] * row[2], row[0] + (DAYS[1] - DAYS[0]) * (-1) ** row[0].day)
        for row in FINNISH[1]
    ]
    wrong = kinds(hinta="amount", yht="identifier") | {
        "answers": [{"key": "date", "option": "päivä"}]
    }
    dataset, _ = proposed(tmp_path, [*FINNISH[0], "yht", "pvm"], rows, wrong)
    assert (figures(dataset, "revenue"), dataset.doubts) == (REVENUE, [])


def test_a_model_reads_statuses_only_if_it_may_see_cells(tmp_path):
    table = (
        ["Date", "Status", "Amount"],
        [(d, ("Maksettu", "Peruttu")[d.day % 2], 1) for d in DAYS],
    )
    reply = {"not_sales": [{"column": "sales.Status", "values": ["Peruttu"]}]}
    assert figures(proposed(tmp_path, *table, reply)[0]) == 10
    dataset, shown = proposed(tmp_path, *table, reply, cell_values=False)
    assert ([doubt.key for doubt in dataset.doubts], shown) == (["leave_out"], [])


@pytest.mark.parametrize(
    "reply", [TaskError("down"), {"answers": [{"key": "measure", "option": "x"}]}]
)
def test_a_model_that_fails_or_invents_leaves_the_doubt(tmp_path, reply):
    dataset, shown = proposed(tmp_path, *FINNISH, reply, cell_values=False)
    assert [doubt.key for doubt in dataset.doubts] == ["measure"]
    assert "examples" not in str(shown)
