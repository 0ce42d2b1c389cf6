"""A model's reading of what was left open. Inference checks it as it would a name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from agency import Context, TaskError
from agency_kit.dataset.models import Dataset, Proposal

if TYPE_CHECKING:
    from agency_kit.dataset.profile import Column, Profile

_INSTRUCTIONS = """\
You are given the columns of some business tables, and what could not be worked out about them. \
Say only what the names and examples make clear, in any language, and leave the rest out.
- kinds: what each column in `unknown_numbers` holds. `amount` is the money of a sale, `price` is \
for one unit, `level` is such as stock, `attribute` such as an age, and `category` a coded label.
- answers: for each of `questions`, by its key, the option that an analyst would choose.
- not_sales: for each column in `statuses`, the values that mean cancelled, failed or refunded."""
_SECONDS = 120
_MOST_COLUMNS = 150
_MOST_COUNTED = 50
_LONGEST_EXAMPLE = 40

Kind = Literal[
    "amount", "price", "quantity", "cost", "unit_cost", "profit", "discount", "tax", "shipping",
    "planned", "level", "rate", "attribute", "identifier", "category",
]  # fmt: skip


class _Kind(BaseModel):
    column: str
    kind: Kind


class _Answer(BaseModel):
    key: Literal["date", "measure"]
    option: str


class _Statuses(BaseModel):
    column: str
    values: list[str]


class _Reply(BaseModel):
    kinds: list[_Kind] = Field(default_factory=list)
    answers: list[_Answer] = Field(default_factory=list)
    not_sales: list[_Statuses] = Field(default_factory=list)


def propose(ctx: Context, dataset: Dataset, tables: list[Profile]) -> Proposal | None:
    """None if there is no model, nothing is open, or the model fails."""
    model = ctx.model
    if model is None or model.dry_run:
        return None
    columns = dict([(_path(c), c) for table in tables for c in table.columns][:_MOST_COLUMNS])
    questions = {d.key: d.options for d in dataset.doubts if d.key in ("date", "measure")}
    # A doubt with one option is a warning, which only the user can wave through.
    questions = {key: options for key, options in questions.items() if len(options) > 1}
    unknown = [path for path, column in columns.items() if column.kind == "unknown"]
    unclear = {note.column for note in dataset.notes if note.kind == "status_unknown"}
    statuses = {p: c.members for p, c in columns.items() if c.name in unclear and model.cell_values}
    if not (questions or statuses or (unknown and "revenue" not in dataset.description.metrics)):
        return None
    data = {
        "columns": {path: _shown(column, model.cell_values) for path, column in columns.items()},
        "unknown_numbers": unknown,
        "questions": questions,
        "statuses": statuses,
    }
    try:
        reply = model.ask_sync(_INSTRUCTIONS, data, output=_Reply, timeout=_SECONDS)
    except TaskError as error:
        if error.guard == "budget":
            raise
        ctx.cacheable = False
        ctx.meta.notes.append(f"The model's part was left out: {error}")
        ctx.log(f"The model's part was left out: {error}", event="model_error")
        return None
    chosen = {a.key: a.option for a in reply.answers if a.option in questions.get(a.key, ())}
    proposal = Proposal(
        kinds={each.column: each.kind for each in reply.kinds if each.column in unknown},
        void={each.column: each.values for each in reply.not_sales if each.column in statuses},
        time=chosen.get("date", ""),
        amount=chosen.get("measure", ""),
    )
    return proposal if proposal != Proposal() else None


def _path(column: Column) -> str:
    return f"{column.table.name}.{column.name}"


def _shown(column: Column, cell_values: bool) -> dict[str, Any]:
    """It gives no count of rows, so that a prompt does not grow with the table."""
    distinct = column.distinct if column.distinct <= _MOST_COUNTED else "many"
    shown: dict[str, Any] = {"type": column.type, "distinct": distinct}
    if cell_values and column.kind != "personal":
        shown["examples"] = [str(v)[:_LONGEST_EXAMPLE] for v, _ in column.counts.most_common(3)]
    return shown
