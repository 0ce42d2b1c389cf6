"""The collector: the user's files become comments, module names and examples."""

from agency import Context, File, InputError, agent
from agency_kit.dataset import Options
from agency_kit.tables import Ask, DateOrder, KeepOrDrop, ReadOptions
from agency_teams.feedback.columns import cells, is_blank, read_comments
from agency_teams.feedback.labels import (
    are_corrections,
    distinct_modules,
    read_examples,
    read_modules,
    respelled,
)
from agency_teams.feedback.records import CollectedComments, Comments, pack

MOST_COMMENTS = 500_000


@agent(
    role="collector",
    timeout=1800,
    reads_in_place=True,
    examples=["load the comments", "collect the feedback", "导入用户评论"],
)
def collect_feedback(
    comments: list[File],
    ctx: Context,
    modules: File | str | None = None,
    examples: File | None = None,
    text: str | None = None,
    sheet: str | None = None,
    overlap: KeepOrDrop | None = None,
    corrections: File | None = None,
    question: str = "",
    dataset: File | None = None,
    rating: str | None = None,
    date: str | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    where: str | None = None,
) -> CollectedComments:
    """Load feedback comments, with any list of modules and labelled examples."""
    from agency_teams.feedback.request.scope import scope_of

    options, ask = ReadOptions(sheet=sheet, overlap=overlap), ctx.ask_sync
    collected, column = read_comments(comments, ctx.scratch, text, options, ask)
    if collected.table.rows > MOST_COMMENTS:
        raise InputError(
            f"There are {collected.table.rows:,} comments, and the limit is {MOST_COMMENTS:,}. "
            "Split the file, or give a sample."
        )
    if all(map(is_blank, texts := cells(collected, column))):
        raise InputError(f'The column "{column}" is empty. Name the comments\' one with -p text=.')

    def ask_about(name: str) -> Ask:
        """Its answers are kept apart from those about the comments."""
        return lambda key, question, choices: ask(f"{name}_{key}", question, choices)

    names = [] if modules is None else read_modules(modules, ctx.scratch, ask_about("modules"))
    taught, fixed = (
        read_examples(file, ctx.scratch, ask_about(name)) if file else []
        for name, file in (("examples", examples), ("corrections", corrections))
    )
    if are_corrections(taught, names, texts):
        taught, fixed = [], taught + fixed
    listed = distinct_modules([*names, *(example.module for example in taught)])
    known = distinct_modules([*listed, *(example.module for example in fixed)])
    reading = Options(date=date, date_order=date_order, timezone=timezone, where=where)
    return Comments(
        collected=collected,
        column=column,
        modules=known if listed else [],
        examples=pack("examples", respelled(taught, known)),
        corrections=pack("corrections", respelled(fixed, known)),
        scope=scope_of(question or ctx.goal.text, collected, column, rating, reading, dataset, ctx),
    )
