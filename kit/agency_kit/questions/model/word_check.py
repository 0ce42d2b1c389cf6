"""Holds a model's query or SQL to the question's words, as the reader by words holds its own.

What the lexicon knows must be in the answer. What it does not know must be claimed by the model,
and a word in a place where it could narrow the answer must become a part of its own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from agency_kit.metrics.query import Condition, Query
from agency_kit.questions.grammar.draft import Setting
from agency_kit.questions.model.known_words import Answered
from agency_kit.questions.model.replies import Claim
from agency_kit.questions.reading import Word, words_of
from agency_kit.questions.suggestions import Meaning
from agency_kit.questions.tokens import Term, Token
from agency_kit.questions.words.lexicon import lexicon
from agency_kit.questions.words.text import is_han, key_of
from agency_kit.questions.words.tokenizer import Tokenizer

_NAMED = ("noun", "measure", "member", "filter")
_LEADING = ("link", "by", "each", "per", "only", "not", "without", "count", "from", "aggregate")
_RESTRICTING = ("member", "filter", "only", "without", "test", "which", "count", "by")
_TESTING = {"filter", "event", "test", "bound", "sign", "not", "without", "weekday", "number"}
_SPLITTING = {"noun", "grain", "periodic", "part", "trend", "member", "time", "baseline", "unknown"}
_BREAKS = ("stop", "comma")
_PLAIN = re.compile(
    r"\s*(\w+\s*\(\s*)?(distinct\s+)?[\w.\"*]*(\"[^\"]*\")?\s*\)?\s*", re.IGNORECASE
)
"""A column, or one function of it."""


@dataclass
class Findings:
    complaints: list[str] = field(default_factory=list)
    guesses: dict[str, Meaning] = field(default_factory=dict)
    """Words that the model took for a name in the data, with nothing to show that they are."""
    taken: dict[str, str] = field(default_factory=dict)
    """Words that it took for a name that they translate or abbreviate."""


class WordCheck:
    def __init__(self, tokenizer: Tokenizer, unknown: Sequence[Token], setting: Setting) -> None:
        self.text, self.tokens, self.unknown = tokenizer.text, tokenizer.cuts[0].tokens, unknown
        self._setting, self._glossary = setting, setting.glossary
        near = (cut for cut in tokenizer.cuts if cut.cost < tokenizer.cuts[0].cost + 0.7)
        self._senses = {token for cut in near for token in cut.tokens}

    def words(self, claims: Sequence[Claim]) -> list[Word]:
        kinds = []
        for token in self.tokens:
            claim = self._claim(token, claims)
            own = claim and (token.kind == "unknown" or self._is_background(claim))
            kinds.append(
                token.to(claim.part.replace("context", "unused"), "") if claim and own else token
            )
        return words_of(self.text, kinds)

    def of_query(self, query: Query, claims: Sequence[Claim]) -> Findings:
        found = self._known(Answered.by_query(self._setting, self.tokens, query), claims)
        for run in self.unknown:
            if claim := self._claimed(run, claims, found):
                self._judge(run, claim, query, found)
        found.complaints += self._unasked(query, claims)
        return found

    def of_sql(self, sql: str, claims: Sequence[Claim]) -> Findings:
        plain = " ".join(sql.casefold().split())
        found = self._known(Answered(self._setting, self.tokens, plain), claims)
        for run in self.unknown:
            if not (claim := self._claimed(run, claims, found)):
                continue
            piece = " ".join(claim.name.casefold().split())
            if self._could_narrow(run) and (_PLAIN.fullmatch(piece) or piece not in plain):
                found.complaints.append(self._dropped(run))
            literals = {
                text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", claim.name)
            }
            for term in self._glossary.terms("noun"):
                members = literals.intersection(self._glossary.members.get(term.column, []))
                self._judge_members(run, term, sorted(members), found)
        return found

    def _said(self, token: Token) -> str:
        return self.text[token.start : token.end]

    def _claim(self, token: Token, claims: Sequence[Claim]) -> Claim | None:
        """The shortest that covers it."""
        covering = (
            claim
            for claim in claims
            for at in re.finditer(re.escape(claim.text.strip()), self.text, re.IGNORECASE)
            if at.start() <= token.start < at.end()
        )
        return min(covering, key=lambda claim: len(claim.text), default=None)

    def _known(self, answer: Answered, claims: Sequence[Claim]) -> Findings:
        found, said = Findings(), [token for token in self.tokens if token.kind != "skip"]
        for before, token in zip([None, *said], said, strict=False):
            if (claim := self._claim(token, claims)) and self._is_background(claim):
                continue
            senses = [t for t in self._senses if t.start < token.end and token.start < t.end]
            if token.kind in ("member", "filter", "measure", "time"):
                others = ("member", "filter", "measure", "time", "event", "verb", "periodic")
                senses = [
                    t
                    for t in senses
                    if t.kind in others or (t.kind == "noun" and answer.reads(t.value))
                ]
            if not any(answer.keeps(sense, before) for sense in senses):
                found.complaints.append(self._dropped(token))
        return found

    def _is_background(self, claim: Claim) -> bool:
        """A whole sentence or clause that asks nothing and names no member."""
        inside = [t for t in self.tokens if claim.part == "context" and self._claim(t, [claim])]
        rest = [token for token in self.tokens if token not in inside]
        if len(inside) < 3 or not any(token.kind in (*_NAMED, "unknown") for token in rest):
            return False
        edges = [t for t in rest if t.end <= inside[0].start][-1:]
        edges += [t for t in rest if t.start >= inside[-1].end][: inside[-1].kind not in _BREAKS]
        restricts = any(token.kind in _RESTRICTING or token.value == "list" for token in inside)
        return all(token.kind in _BREAKS for token in edges) and not restricts

    def _claimed(self, run: Token, claims: Sequence[Claim], found: Findings) -> Claim | None:
        """The claim to judge. None if there is none, or if the words are background."""
        own = [self._claim(t, claims) for t in self.tokens if run.start <= t.start < run.end]
        if None in own:
            found.complaints.append(f'`words` does not cover "{self._said(run)}".')
            return None
        weighty = [claim for claim in own if claim and not self._is_background(claim)]
        return min(weighty, key=lambda claim: claim.part in ("wording", "context"), default=None)

    def _could_narrow(self, run: Token) -> bool:
        """As "online" in "online sales", and "Midlands" in "for the Midlands"."""
        said = [token for token in self.tokens if token.kind not in ("skip", "de")]
        before = next((t.kind for t in reversed(said) if t.end <= run.start), "")
        after = next((t.kind for t in self.tokens if t.start >= run.end and t.kind != "de"), "")
        is_name = bool(before) and before != "stop" and self._said(run)[0].isupper()
        is_figure = not any(
            token.kind in ("measure", "verb")
            or (token.kind == "noun" and not (lead and lead.kind in ("by", "each", "per")))
            for lead, token in zip([None, *said], said, strict=False)
        )
        return is_name or is_figure or after in _NAMED or before in _LEADING

    def _judge(self, run: Token, claim: Claim, query: Query, found: Findings) -> None:
        words, glossary = self._said(run), self._glossary
        defined = (query.define_metrics | query.define_dimensions).get(claim.name, "")
        if defined and not _PLAIN.fullmatch(defined):
            return
        tests = [
            t for t in (*query.filters, *query.share_of) if claim.name in (t.column, *t.values)
        ]
        if tests := [test for test in tests if not self._is_asked(test)]:
            for test in tests:
                for noun in glossary.terms("noun"):
                    named = test.column in (noun.column, noun.sql.replace('"', ""))
                    if named and noun.type == "text" and test.operator.endswith("in"):
                        self._judge_members(run, noun, list(filter(None, test.values)), found)
            return
        terms = (
            e.term for e in glossary.schema.entries if claim.name in (e.term.metric, e.term.column)
        )
        term = next(terms, None) if claim.name else None
        spoken = any(
            term in (t.value, getattr(t.value, "term", ""))
            for t in self._senses
            if t.kind in ("noun", "measure")
        )
        translated = (
            term and is_han(words) != is_han(term.name) and key_of(words) not in lexicon().concepts
        )
        if term and not spoken and claim.part == "split" and translated:
            found.taken[words] = term.name
        elif term and not spoken and claim.part in ("metric", "split"):
            found.guesses[words] = Meaning(term)
        elif (
            claim.part == "period" and query.period and "time" not in {t.kind for t in self.tokens}
        ):
            found.taken[words] = f"{query.period.start}..{query.period.end}"
        elif self._could_narrow(run):
            found.complaints.append(self._dropped(run))

    def _judge_members(self, run: Token, term: Term, members: list[str], found: Findings) -> None:
        words = self._said(run)
        free = [member for member in members if not self._is_named(member)]
        like = [
            member for member in free if _is_like(words, member) or is_han(words) != is_han(member)
        ]
        if like:
            found.taken[words] = ", ".join(like)
        elif free:
            found.guesses[words] = Meaning(term, free[0])

    def _is_named(self, member: str) -> bool:
        return any(t.kind in ("member", "weak") and member in t.value.values for t in self._senses)

    def _is_asked(self, test: Condition) -> bool:
        """Whether known words, or the question before, account for a filter."""
        earlier = self._setting.earlier
        inherited = earlier and test in (*earlier.filters, *earlier.share_of)
        return bool(inherited) or all(value and self._is_named(value) for value in test.values)

    def _unasked(self, query: Query, claims: Sequence[Claim]) -> Iterator[str]:
        kinds = {token.kind for token in self.tokens}
        claimed = [c for c in claims if any(self._claim(run, [c]) for run in self.unknown)]
        for test in (*query.filters, *query.share_of):
            named = any(claim.name in (test.column, *test.values) for claim in claimed)
            listed = test.operator == "in" and test.compare != "number" and test.values != ("true",)
            implied = None in test.values or kinds & (
                {"filter", "event", "weekday"} if listed else {*_TESTING, "time"}
            )
            if not (self._is_asked(test) or named or implied):
                yield f'Nothing in the question asks for the filter on "{test.column}". Remove it.'
        if self._setting.earlier:
            return
        if query.period and not (
            kinds & {"time", "now"} or any(c.part == "period" for c in claimed)
        ):
            yield "The question names no period. Remove it."
        if query.limit and not kinds & {"most", "unknown"}:
            yield "The question asks for no ranking. Remove the limit."
        if query.splits and not kinds & _SPLITTING:
            yield "The question asks for no split. Remove it."

    def _dropped(self, token: Token) -> str:
        return (
            f'"{self._said(token)}" is not in your answer. Use the column, value, number or '
            "operator that it stands for, and name that in `words`. If the data does not record "
            "it, give no answer."
        )


def _is_like(words: str, member: str) -> bool:
    """Whether the words are a part of a name, or its letters in order, as in TX for Texas."""
    short, name = words.casefold().replace(".", ""), member.casefold()
    letters = iter(name)
    abbreviates = len(short) <= 4 and short[:1] == name[:1] and all(c in letters for c in short)
    return abbreviates or f" {' '.join(key_of(short))} " in f" {' '.join(key_of(name))} "
