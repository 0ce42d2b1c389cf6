"""Finds the column that holds the comments, by its heading or else by its cells."""

import re
from collections.abc import Sequence
from pathlib import Path

from agency import File, InputError
from agency_kit.facts import find_column
from agency_kit.tables import (
    Ask,
    RawTable,
    ReadOptions,
    identifier,
    parquet_sql,
    read_files,
    session,
)

SEPARATOR = re.compile(r"[,;|\t，；、]")

_TEXT_HEADING = re.compile(
    r"((customer|user|client|full|free|open|review|comment|feedback|satisfaction|survey|nps) )?"
    r"(text|comment|feedback|review|content|body|message|remark|complaint|verbatim|response|sentence)s?"
    r"|(客户|用户|顾客)?(评论|评价|反馈|意见|留言|投诉|吐槽)(内容|正文|详情)?|内容|文本|正文"
)
# What the business wrote back.
_REPLY_HEADING = re.compile(
    r"\brepl(y|ies)\b|回复|^(developer|owner|company|business|seller|merchant|agent|management) "
    r"(response|answer|comment)|response from"
)
# What people and survey tools write for no answer.
_NO_ANSWER = re.compile(
    r"[-–—./\s]*|n/?a|none|nil|null|nan|no comments?|\(?(blank|empty|skipped)\)?"
    r"|[(（](空|跳过)[)）]|无|暂无|没有|(此|该)用户(没有|未)(及时)?填写.*|评价方未及时做出评价.*"
    r"|系统默认好评",
    re.IGNORECASE,
)
# A word, or two Chinese characters.
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|\S*[^\W\d_]\S*")
_LINE = "a line of the file"
_SAMPLE = 500
_PROSE_WORDS = 3
_MOST_CHOICES, _ROWS_PER_CHOICE = 10, 4


def heading_key(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_blank(comment: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(comment.strip().rstrip(".。!！")))


def read_comments(
    files: Sequence[File], folder: Path, text: str | None, options: ReadOptions, ask: Ask
) -> tuple[RawTable, str]:
    """The table and its text column. Files of one comment a line may have no heading."""

    def as_lines(column: str) -> tuple[RawTable, str]:
        return read_files(files, folder, options.model_copy(update={"lines": column}), ask), column

    if lines := first_lines(files[0], folder, _SAMPLE):
        headings = SEPARATOR.split(lines[0])
        if len(headings) == 1 and _is_heading(lines[0], text):
            return as_lines(lines[0].strip())
        tabular = any(_is_heading(h, text) for h in headings) or all("\t" in ln for ln in lines)
        if is_plain(files[0]) and not tabular:
            return as_lines("text")
    raw = read_files(files, folder, options, ask)
    column = text_column(raw, text, ask, "text")
    # Survey questions make long headings too, but those end in a question mark or a colon.
    headless = not text and not column.endswith(("?", "？", ":", "：")) and _is_sentence(column)
    if len(raw.table.columns) == 1 and all(source.format == "csv" for source in raw.sources):
        return as_lines("text" if headless else column)
    if headless and column.endswith((".", "!", "。", "！")):
        others = [c.name for c in raw.table.columns if c.name != column]
        if not others or any(name in cells(raw, name, _SAMPLE) for name in others):
            raise InputError(
                f'{files[0].name} starts with the comment "{column}" where its header should be. '
                "Add a first row that names each column."
            )
    return raw, column


def is_plain(file: File) -> bool:
    return Path(file.name).suffix.lower() in (".txt", ".text", ".md", "")


def first_lines(file: File, folder: Path, most: int | None = None) -> list[str]:
    """The lines of a text or CSV file, and none of any other file."""
    if not (is_plain(file) or file.name.lower().endswith(".csv")):
        return []
    raw = read_files([file], folder, ReadOptions(lines=_LINE))
    return cells(raw, _LINE, most) if raw.sources[0].format == "csv" else []


def text_column(raw: RawTable, named: str | None, ask: Ask, key: str) -> str:
    """`key` names the question that is asked when several columns could be the one."""
    names = [column.name for column in raw.table.columns]
    if named:
        return find_column(named, names, key)
    own = [name for name in names if not _REPLY_HEADING.search(heading_key(name))]
    written = {n: [c for c in cells(raw, n, _SAMPLE) if not is_blank(c)] for n in names}
    lengths = {name: _mean_words(written[name]) for name in names}
    worded = [name for name in names if lengths[name] >= 0.5]
    prose = [name for name in own if lengths[name] >= _PROSE_WORDS]
    headed = [name for name in own if lengths[name] and _is_heading(name, None)]
    free = [name for name in prose if not _is_choice(written[name])]
    # Comments may be short, and a "Response" may be the customer's or the business's.
    sure = [
        name
        for name in headed
        if (name in prose or (name in worded and len(set(written[name])) > _MOST_CHOICES))
        and not heading_key(name).startswith("response")
    ]
    likely = sure or free or prose or headed or worded
    if not likely:
        raise InputError(
            f"{raw.sources[0].name} has no column of text. Give a file with the comments in it."
        )
    if len(likely) == 1:
        return likely[0]
    question = f"Which column of {raw.sources[0].name} holds the comments?"
    return find_column(ask(key, question, likely), names, key)


def cells(raw: RawTable, column: str, most: int | None = None) -> list[str]:
    """A column's cells in order, as they were written; or the first `most` that are filled."""
    cell = f"{identifier(column)}::VARCHAR"
    some = f"WHERE trim({cell}) <> '' LIMIT {most}" if most else ""
    with session() as db:
        rows = db.execute(f"SELECT {cell} FROM {parquet_sql(raw.table.path)} {some}").fetchall()
    return [value or "" for (value,) in rows]


def _is_choice(answers: Sequence[str]) -> bool:
    """Whether they were picked from a list, as "Neither satisfied nor dissatisfied" is."""
    return len(set(answers)) <= min(_MOST_CHOICES, len(answers) / _ROWS_PER_CHOICE)


def _is_heading(cell: str, named: str | None) -> bool:
    key = heading_key(cell)
    return key == heading_key(named) if named else bool(_TEXT_HEADING.fullmatch(key))


def _is_sentence(heading: str) -> bool:
    return not _is_heading(heading, None) and (
        _mean_words([heading]) >= _PROSE_WORDS or heading.endswith((".", "!", "。", "！"))
    )


def _mean_words(texts: Sequence[str]) -> float:
    return sum(len(_WORD.findall(text[:200])) for text in texts) / max(len(texts), 1)
