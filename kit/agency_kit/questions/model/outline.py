"""What a model is told of the data: its description, and never a row."""

from collections.abc import Iterable
from typing import Any

from agency_kit.questions.suggestions import closest
from agency_kit.questions.tokens import Token
from agency_kit.questions.words.glossary import Glossary

_MOST_TABLES = 30
_MOST_COLUMNS = 80
_ALL_MEMBERS = 60
_EXAMPLES = 4
_LONGEST_MEMBER = 60


def outline(
    glossary: Glossary, tokens: Iterable[Token], unknown: Iterable[str], *, cell_values: bool
) -> dict[str, Any]:
    description, schema = glossary.dataset.description, glossary.schema
    near = sorted(description.tables, key=lambda table: glossary.distance(schema.main_table, table))
    tables = {}
    for name in near[:_MOST_TABLES]:
        fields = {"key", "joins", "time", "label", *(["where"] if cell_values else [])}
        tables[name] = description.tables[name].model_dump(include=fields, exclude_defaults=True)
        columns = glossary.dataset.sources[name].columns[:_MOST_COLUMNS]
        tables[name]["columns"] = {column.name: column.type for column in columns}
    shown: dict[str, Any] = {
        "tables": tables,
        "metrics": {
            name: metric.sql
            + f" -- a level: a period's {metric.over_time}" * bool(metric.over_time)
            for name, metric in description.metrics.items()
        },
        "dimensions": {name: dimension.sql for name, dimension in description.dimensions.items()},
    }
    if not cell_values:
        return shown
    if extent := glossary.extent():
        shown["dates"] = [str(extent.start), str(extent.end)]
    # Of a long list, those that the question names or comes near.
    named = {value for token in tokens if token.kind == "member" for value in token.value.values}
    named |= {meaning.member for words in unknown for meaning in closest(words, glossary)}
    shown["members"], figures = {}, {term.column for term in glossary.terms("measure")}
    for column, members in glossary.members.items():
        far = column.partition(".")[0] in near[_MOST_TABLES:]
        if far or column in figures or glossary.is_personal(column):
            continue
        whole = len(members) <= _ALL_MEMBERS
        some = (
            members if whole else [*members[:_EXAMPLES], *sorted(named & set(members[_EXAMPLES:]))]
        )
        shown["members"][column] = [each[:_LONGEST_MEMBER] for each in some] + ["…"] * (not whole)
    return shown
