"""What a word that was left over may have meant, and what the data has instead."""

from collections.abc import Iterator
from typing import NamedTuple

from agency_kit.dataset.description import Description, Dimension, Metric
from agency_kit.dataset.models import Dataset
from agency_kit.phrases import Phrases
from agency_kit.questions.explanation import title_of
from agency_kit.questions.tokens import Term, Token
from agency_kit.questions.words.glossary import Glossary
from agency_kit.questions.words.text import is_han, name_key

_MOST = 4
_MOST_NAMED = 12
_LEAST_LIKENESS = 75


class Meaning(NamedTuple):
    """A term or, with `member`, one of its values."""

    term: Term
    member: str = ""

    @property
    def name(self) -> str:
        return self.member or self.term.name


def meanings(glossary: Glossary) -> Iterator[Meaning]:
    for entry in glossary.schema.entries:
        if entry.term.metric or entry.term.sql:
            yield Meaning(entry.term)
        yield from (Meaning(entry.term, m) for m in glossary.members.get(entry.term.column, []))


def closest(words: str, glossary: Glossary) -> list[Meaning]:
    """Names that the words abbreviate, are a part of, or are spelled much like."""
    from rapidfuzz import fuzz

    key, typed = name_key(words), words.casefold()
    scored: list[tuple[float, int, Meaning]] = []
    for meaning in meanings(glossary):
        name = meaning.name.casefold()
        if len(name) < 2 or len(typed) < 2:
            continue
        parts = name.replace("_", " ").split()
        score = fuzz.ratio(typed, name)
        if typed.replace(".", "") == "".join(
            part[0] for part in parts if part not in ("of", "and", "&")
        ):
            score = 100
        elif (
            typed in name
            if is_han(typed)
            else any(part.startswith(" ".join(key)) for part in parts) and len(typed) > 2
        ):
            score = max(score, 85)
        if score >= _LEAST_LIKENESS:
            scored.append((-score, len(scored), meaning))
    return list({meaning.name: meaning for _, _, meaning in sorted(scored)}.values())[:_MOST]


def named(name: str, glossary: Glossary) -> Meaning | None:
    key = name_key(name)
    return next((each for each in meanings(glossary) if name_key(each.name) == key), None)


def learn(dataset: Dataset, words: str, meaning: Meaning) -> Dataset:
    """The dataset with one more name in its description, which its dataset.yaml then keeps."""
    description, given = (d.model_copy(deep=True) for d in (dataset.description, dataset.given))
    for each in description, given:
        _add(each, words, meaning, dataset.description)
    return dataset.model_copy(update={"description": description, "given": given})


def _add(to: Description, words: str, meaning: Meaning, whole: Description) -> None:
    term = meaning.term
    if term.metric and not meaning.member:
        to.metrics.setdefault(term.metric, Metric(sql=whole.metrics[term.metric].sql)).names.append(
            words
        )
        return
    name = term.column if term.column in whole.dimensions else term.name
    if term.additive:
        to.metrics.setdefault(name, Metric(sql=f"sum({term.sql})")).names.append(words)
        return
    sql = whole.dimensions[name].sql if name in whole.dimensions else term.sql
    dimension = to.dimensions.setdefault(name, Dimension(sql=sql))
    (dimension.values.setdefault(meaning.member, []) if meaning.member else dimension.names).append(
        words
    )


def what_there_is(glossary: Glossary, beside: list[Token], say: Phrases) -> str:
    """The members of a noun that stands beside the unknown words; else the metrics and splits."""
    dataset = glossary.dataset
    for token in beside:
        if (
            token.kind == "noun"
            and 0 < len(members := glossary.members.get(token.value.column, [])) <= _MOST_NAMED
        ):
            return say("has.members", name=token.value.name, members=say.listed(sorted(members)))

    def some(names: list[str]) -> str:
        titles = [title_of(dataset, name, say.language) for name in names[:_MOST_NAMED]]
        return say.join("list", titles + ["…"] * (len(names) > _MOST_NAMED))

    description = dataset.description
    return say(
        "has.terms",
        metrics=some(list(description.metrics)),
        splits=some(list(description.dimensions)) or "–",
    )
