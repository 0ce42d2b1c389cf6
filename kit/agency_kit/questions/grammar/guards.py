"""Readings that use every word, and yet answer another question. Each check raises for its kind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.grammar.phrases import is_thing
from agency_kit.questions.tokens import Filter, Term, Token, UnreadError
from agency_kit.questions.words.lexicon import lexicon
from agency_kit.questions.words.text import name_key

DESCRIBED = ("noun", "member", "filter", "skip")
_NAMES = ("member", "weak")
_ENDS = ("comma", "stop")
_HOLDING = ("holding", "including")
_DATES = ("date", "event", "moment")
_OPPOSITE = {"from": "to", "to": "from"}


def check_words(words: Sequence[Token]) -> None:
    """Senses that their neighbours rule out."""
    for before, token in zip([None, *words], words, strict=False):
        # "Who" is a mere link only after what it describes.
        if token.value == "relative" and not (before and before.kind in DESCRIBED):
            raise UnreadError("unplaced", token)
    for word, after in pairwise(token for token in words if token.kind != "skip"):
        if word.value == "test" and after.kind == "number":
            raise UnreadError("unplaced", word)
        if (word.kind, word.value) == ("vs", "over") and after.kind != "time":
            raise UnreadError("unplaced", word)
        if word.kind == "howmuch" and after.value in ("more", "less"):
            raise UnreadError("unplaced", word, after)
        way = word.kind if word.kind in _OPPOSITE else word.value
        if after.kind in _NAMES and way in ("from", "to") and _is_end(after.value.term, way):
            raise UnreadError("unplaced", word)
    meant = [token for token in words if token.kind != "skip"]
    for before, word, then in zip([None, *meant], meant, [*meant[1:], None], strict=False):
        # "Returns included" and "now include returns" do not ask for the returns alone.
        first = not before or before.kind in _ENDS or before.kind in ("again", "and", "but")
        last = not then or then.kind in _ENDS
        if word.value == "including" and (last or (first and then and then.kind != "measure")):
            raise UnreadError("unplaced", word, final=True)
    if beyond := [token for token in words if token.kind in ("both", "never")]:
        raise UnreadError("two_stages", *beyond, final=True)


def _is_end(term: Term, way: str) -> bool:
    """Whether it is the other end of a journey: nothing goes *to* its origin."""
    name = name_key(term.name)
    return any(name[: len(part)] == part for part in lexicon().name_parts[_OPPOSITE[way]])


def check_draft(draft: Draft) -> None:
    _check_reach(draft)
    _check_links(draft)
    if not draft.setting.job:
        _check_scope(draft)
        _check_wholes(draft)
        _check_start_date(draft)


def _check_reach(draft: Draft) -> None:
    """ "Excluding online furniture" does not keep the furniture."""
    for token in draft.phrases:
        if token.kind != "filter" or token.value.negated != "list":
            continue
        after = draft.next_to(token, 1)
        if after and after.kind == "comma" and (after := draft.next_to(after, 1)):
            listed = (word := draft.next_to(after, 1)) and word.kind in ("and", "or")
            after = after if listed else None
        closed = any(token.start < word.end <= token.end for word in draft.said("notafter"))
        if after and after.kind == "filter" and not after.value.negated and not closed:
            raise UnreadError("unplaced", after, final=True)


def _check_scope(draft: Draft) -> None:
    """A filter holds for every figure, so "all orders and online orders" is no one query."""
    own = [token for token in draft.phrases if token.kind == "filter"]
    count = len({replace(m, aggregate=m.aggregate.replace("sum", "")) for m in draft.measures})
    asked = [token for token in draft.said("count") if token.value == "asking"]
    if own and (len(asked) > count or (count > 1 and any(t.value.is_rate for t in own))):
        raise UnreadError("two_scopes", *own, final=True)
    for first in draft.phrases if own else ():
        word = draft.beside(first, 1, "filter", "period", "aggregate", "split")
        if not (term := _figure(draft, first)) or not word or word.kind not in ("and", "vs"):
            continue
        after = draft.beside(word, 1, "aggregate", "count", "howmuch", "share", "percent")
        second = _figure(draft, draft.beside(word, 1, "aggregate", "count", "filter"))
        if after and after.kind == "filter":
            shared = any(t.start > word.start for t in draft.said("share", "percent"))
            same_way = after.value.negated and first.kind == "noun"
            if after.value.is_rate or (second and not same_way) or shared:
                raise UnreadError("two_scopes", after, final=True)
        elif second == term and count == 1 and not draft.fields.get("compare"):
            raise UnreadError("two_scopes", *own, final=True)


def _figure(draft: Draft, token: Token | None) -> Term | None:
    term = token and (token.value.term if token.kind == "measure" else token.value)
    return next((measure.term for measure in draft.measures if measure.term == term), None)


def _check_links(draft: Draft) -> None:
    """A flight's "city" is that of its origin only if the question says so."""
    schema = draft.glossary.schema
    for term in draft.columns:
        if not (fork := schema.fork_to(draft.table, term.table)):
            continue
        if not any(
            first.kind == second.kind == "noun"
            and schema.fork_of(first.value) == fork
            and second.value.sql == term.sql
            for first, second in pairwise(draft.words)
        ):
            others = draft.say.listed(schema.forked[fork])
            raise UnreadError("one_link", column=fork[1], others=others, name=term.name)


def _check_wholes(draft: Draft) -> None:
    """A filter keeps rows. "Orders without a desk" is a test of all the rows of each order."""
    for each in draft.filters:
        if not each.term or each.place < 0 or not (thing := _described(draft, each)):
            continue
        noun, between = thing
        kinds = {token.kind for token in between}
        holds = "verb" in kinds or any(token.value in _HOLDING for token in between)
        has = holds or "is" in kinds
        absent = bool(each.negated) and each.condition.values != (None,) and _is_denied(draft, each)
        every = has and each.joined == "and" and not draft.said("separately", "compare", "each")
        sole = has and ("only" in kinds or _ends_with_only(draft, each))
        listed = draft.subject and draft.subject.term == noun
        own = (
            m.term == noun or (noun.is_row and m.term.table == noun.table) for m in draft.measures
        )
        summed = holds and not listed and not all(own)
        summed = summed and any(t.value in (*_HOLDING, "relative") for t in between)
        if (absent or every or sole or summed) and not draft.glossary.determines(noun, each.term):
            raise UnreadError("two_stages", final=True)


def _described(draft: Draft, each: Filter) -> tuple[Term, list[Token]] | None:
    """The nearest thing before a filter, and the words from there up to the filter's first name."""
    name = next((t for t in draft.said(*_NAMES) if t.start >= each.place), None)
    if not name or not each.term or name.value.term.sql != each.term.sql:
        return None
    between: list[Token] = []
    for token in reversed([t for t in draft.words if t.start < name.start]):
        if token.kind in ("comma", "stop", "measure", "by", "each"):
            break
        if token.kind == "noun" and token.value.sql != each.term.sql:
            return (token.value, between) if is_thing(token.value) else None
        between.append(token)
    # In Chinese, "没买过椅子的客户", it comes after.
    later = [t for t in draft.words if t.start > name.start and t.kind != "skip"]
    if [t.kind for t in later[:2]] == ["de", "noun"] and is_thing(later[1].value):
        return later[1].value, between
    return None


def _is_denied(draft: Draft, each: Filter) -> bool:
    """By "not" or "without". "Excluding" only leaves rows out."""
    word = next((t for t in draft.said("not", "without") if t.start == each.place), None)
    return bool(word and word.value != "list")


def _ends_with_only(draft: Draft, each: Filter) -> bool:
    pairs = pairwise(t for t in draft.words if t.start >= each.place)
    return bool(draft.said("verb")) and any(a.kind in _NAMES and b.kind == "only" for a, b in pairs)


def _check_start_date(draft: Draft) -> None:
    """The staff "in 2022" are not those who were hired in 2022."""
    earlier, date = draft.earlier, draft.glossary.schema.date_of(draft.table)
    if not date or draft.time or not (draft.fields.get("period") or draft.grain):
        return
    if earlier and (earlier.period or earlier.grain):
        return
    words = lexicon()
    begins = words.concepts.get(words.without(name_key(date.name), "time")) == "hire"
    named = [t.value if t.kind == "date" else t.value.date for t in draft.said(*_DATES)]
    if begins and date not in named:
        raise UnreadError("start_date", final=True, name=date.name)
