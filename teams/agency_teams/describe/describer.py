"""Files or a database become a `Dataset`: typed cells, and what they mean."""

from functools import partial
from typing import Literal

from agency import Context, Database, File, InputCache, Questions, agent
from agency_kit.dataset import Described, Options, dataset_yaml, describe
from agency_kit.dataset.file import FILE_NAME
from agency_kit.tables import DateOrder, DecimalMark, KeepOrDrop
from agency_kit.tools import sql
from agency_teams.describe.proposer import propose

_LIBRARIES = ["babel", "chardet", "duckdb", "fastexcel", "numpy", "python-calamine", "sqlglot"]


@agent(
    role="collector",
    timeout=1800,
    tools=sql.TOOLS,
    uses_model=True,
    reads_in_place=True,
    cache=InputCache(packages=["agency", "agency_kit"], libraries=_LIBRARIES),
)
def describe_dataset(
    files: list[File | Database],
    ctx: Context,
    dataset: File | None = None,
    sheet: str | None = None,
    table: str | None = None,
    encoding: str | None = None,
    year: int | None = None,
    overlap: KeepOrDrop | None = None,
    duplicates: KeepOrDrop | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    date: str | None = None,
    measure: str | None = None,
    where: str | None = None,
    order_id: str | None = None,
    leave_out: str | None = None,
    over_time: Literal["sum", "last"] | None = None,
    unit: str | None = None,
    currency: str | None = None,
    metric: str | None = None,
    timezone: str | None = None,
    stored_in: str | None = None,
) -> Described:
    """Describe tables: their keys, joins, dates, metrics and dimensions."""
    options = Options.model_validate(locals())
    ctx.cacheable = not any(isinstance(each, Database) for each in files)  # it may change
    # `-i dataset.yaml` without a name is the description too, and no table.
    unnamed = [f for f in files if isinstance(f, File) and f.name.endswith((".yaml", ".yml"))]
    data = [each for each in files if each not in unnamed]
    given = dataset or next(iter(unnamed), None)
    return describe(data, ctx.scratch, options, given, ctx.ask_sync, ctx, partial(propose, ctx))


@agent(
    role="reporter",
    deliverables=[FILE_NAME],
    reads_in_place=True,
    questions=Questions(cues=["=dataset.yaml"]),
    examples=[
        "describe the data",
        "描述这份数据",
        "write a dataset.yaml for these tables",
        "infer the keys, joins and metrics of this dataset",
        "生成 dataset.yaml",
    ],
)
def write_description(dataset: Described, ctx: Context) -> str:
    """Write a dataset's description as dataset.yaml, with the reason for each line."""
    text = dataset_yaml(dataset)
    ctx.deliver(FILE_NAME, text)
    return text
