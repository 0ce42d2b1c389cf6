"""Each figure or date in a source, with what it measures, of whom and when."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from agency_kit.documents import Passage, split_sentences
from agency_teams.research.corpus import Quote, Source
from agency_teams.research.reading.amounts import Amount, find_amounts, names_unit, with_heading
from agency_teams.research.reading.citations import find_citations
from agency_teams.research.reading.clauses import (
    Clause,
    counted_by,
    qualifier_keys,
    qualifiers,
    split_clauses,
    words_for,
)
from agency_teams.research.reading.lexicon import CHINESE, Word, content, group_keys, keys, words
from agency_teams.research.reading.moments import Moment, combined, find_moments
from agency_teams.research.reading.subjects import Keys, Namer, Naming, Thread

_EARLIER = re.compile(r"(?:\b(?:from|than|versus|against|compared (?:with|to))|[从由较比]) ?$")
_LEVEL = re.compile(r"(?:\b(?:to|at)|[至到达为]) ?$")
_ONE_OF_MANY = re.compile(
    r"\b(?:an?|another|its \w+(?:st|nd|rd|th))\b(?! \w+ of\b)|一[家个座项款]|再次"
)
# Addresses, footnote marks, datelines, times of day and leading attributions.
_NOISE = re.compile(
    r"https?://\S+|(?<!\S)[\w.]+@\S+|\[\d{1,3}\]|^[A-Z]{3,}[^–—]{0,40}\s[–—]\s"
    r"|^According to [^,\d]{1,60},|^[^，\d]{0,30}(?:获悉|报道|显示|表示|称)，"
    r"|^[A-Z][a-z]{2} \d\d?, \d{4} (?:\.\.\.|[—·])|^.{0,16}?[讯电](?:[：:\s]|（[^）]*）)"
    r"|(?<!\d)\d\d?(?::\d\d|时(?:\d+分)?)|[(（]农历[^)）]*[)）]|(?:Copyright|©).*"
    r"|^\d{4}-\d\d-\d\d(?: [\d:]{5,8}|(?=\s+[\u3400-\u9fff]))"
)
# A line above a table that gives its unit.
_CAPTION = re.compile(
    r"(?i)[(（]?(?:(?:all )?(?:amounts|figures|values) (?:are )?(?=in )|(?=in )"
    r"|(?:金额)?单位[:：]|units?: )"
    r"([^.。,，;；()（）]{1,40})(?:[,，;；][^.。]{0,60})?[)）]?"
)
_TITLE = re.compile(r"《[^》]{1,40}》")
_NOW = re.compile(r"(?i)\b(?:now|currently|today)\b|目前|如今|现[有在]")
_PROSE = re.compile(r"。| [a-z]+ .* \S+\.$")
_CODE = re.compile(r"[={}]|::")
_NOUN_FIRST = re.compile(r"(?:The|Its|Their|Our) |[\u3400-\u9fff]")
_MOST_AMOUNTS = 3
_MOST_IN_SENTENCE = 30
_TIME_COLUMN = re.compile(r"(?i)year|date|period|quarter|month|day|time|年|日期|期间|季度|月|时间")
_CODE_COLUMN = re.compile(
    r"(?:\b|_)(?i:id|no|code|rank|zip|phone|sku)\b|[a-z]Id$|^#$|编号|序号|代码"
)
_INDEFINITE = re.compile(r"\ban? $|一[家个座项款笔]")
_FURTHER = re.compile(r"\b(?:another|a further) \W?\d|\d more\b(?! than)|另有|追加")
_DIRECTIONS = frozenset(("#rise", "#fall"))
_LINKS = _DIRECTIONS | {"compar", "versus", "against"}
_ONCE = frozenset(("#founded", "#born"))
_LONGEST_TITLE = 80
_LONGEST_LABEL = 120
_SHORT_SOURCE = 400


@dataclass(frozen=True, slots=True)
class Statement:
    """`words` say what is measured and of whom; `names` are those of them that are names.

    `context` holds what its source takes for granted there, and `scope` its section's words.
    `period` may come from the text around it. One that is not `asserted` is denied, doubted or
    impossible to pin down. A `repeatable` one may be true with several values.
    """

    quote: Quote
    figure: Amount | Moment
    words: Keys
    names: Keys
    subject: Keys
    context: Keys
    scope: Keys
    period: Moment | None
    asserted: bool = True
    repeatable: bool = False
    in_table: bool = False
    gist: str = ""
    """The words around the figure, without any figures or dates."""
    setting: str = ""
    """The whole sentence or row, likewise."""
    about: Keys = frozenset()
    """The name that it is surely about: one that its source repeats, or the title of a work."""
    counted: str = ""
    """The key of what an amount counts, as in "45 states"."""


@dataclass
class _SoFar:
    """What a sentence's earlier clauses leave for a later one to take over.

    `opening` holds for all of them. `last` is all that was said of the amount before, and `lead`
    the part of that which stood ahead of it.
    """

    opening: set[str] = field(default_factory=set)
    last: set[str] = field(default_factory=set)
    lead: set[str] = field(default_factory=set)
    periods: list[Moment] = field(default_factory=list)


def read_statements(sources: Sequence[Source], language: str) -> list[Statement]:
    namer = Namer(sources)
    return [found for source in sources for found in _Reader(source, namer, language).read()]


def _blank(text: str, spans: Sequence[Amount | Moment], mark: str) -> str:
    for span in spans:
        text = text[: span.start] + mark * (span.end - span.start) + text[span.end :]
    return text


def _unit_in(caption: str) -> str:
    """Of a line such as "(in millions of dollars)", the unit as a heading would give it."""
    if not (found := _CAPTION.fullmatch(caption)) or re.search(r"[1-9]", caption):
        return ""
    unit = f"({found[1].strip().lower()})"
    return unit if names_unit(unit) else ""


@lru_cache(maxsize=4096)
def _label(text: str) -> tuple[list[Word], Moment | None]:
    moments = find_moments(text := text.replace("_", " "))
    return words(_blank(text, moments, "\0")), combined(moments)


def _pairs(text: str) -> Counter[str]:
    """Its words; of Chinese, each two characters in a row."""
    chinese = re.findall(f"(?=([{CHINESE}] ?[{CHINESE}]))", text)
    return Counter([*re.findall(r"[A-Za-z]+", text), *(pair.replace(" ", "") for pair in chinese)])


def _bare(text: str) -> str:
    return " ".join(re.sub("[\0\1]+", " ", text).split()).strip(" ,，;；.。")


class _Reader:
    def __init__(self, source: Source, namer: Namer, language: str) -> None:
        self._source, self._namer, self._language = source, namer, language
        self._passages = source.written
        self._thread = Thread(frozenset())
        self._title: Keys = frozenset()
        self._about: Keys = frozenset()
        self._scope: Keys = frozenset()
        self._named_scope: Keys = frozenset()
        self._caption = self._cited = ""
        prose = "\n".join(passage.text for passage in source.passages if not passage.cells)
        self._short, self._uses = len(prose) <= _SHORT_SOURCE, _pairs(prose)
        self._title_period: Moment | None = None
        self._section_period: Moment | None = None
        self._period: Moment | None = None

    def read(self) -> Iterator[Statement]:
        passages, headings = self._passages, None
        title = passages[0].text if passages and self._heads(0) else ""
        self._open(title)
        for number, passage in enumerate(passages):
            if not passage.cells:
                self._caption = _unit_in(passage.text)
                if self._caption:
                    continue
            if self._heads(number) and not passage.is_heading:
                self._enter([passage.text] * bool(number))
            elif passage.headings != headings:
                self._enter([heading for heading in passage.headings if heading != title])
            headings, self._period, self._cited = passage.headings, self._section_period, ""
            place = Quote(
                source=self._source.name,
                passage=number,
                location=passage.location(self._language),
                text=passage.text,
            )
            if passage.cells:
                yield from self._row(passage, place)
            elif not self._heads(number):
                for sentence in split_sentences(passage.text):
                    yield from self._sentence(place.model_copy(update={"text": sentence}))

    def _heads(self, number: int) -> bool:
        """A PDF or a plain text shows a heading only as a short line that is no sentence."""
        passages = self._passages
        if (passage := passages[number]).is_heading or passage.cells or passage.headings:
            return passage.is_heading
        text = passage.text
        if len(text) > _LONGEST_TITLE or text[-1] in ".。!！" or number + 1 == len(passages):
            return False
        moments = find_moments(text)
        event = moments and keys(text) & group_keys("events")
        return not (event or text.isdecimal() or find_amounts(_blank(text, moments, "\0")))

    def _open(self, title: str) -> None:
        found, self._title_period = _label(title)
        self._title = frozenset(content(found))
        named = self._namer.in_heading(found) or self._namer.in_file_name(self._source.name)
        self._thread, self._about = Thread(named), named

    def _enter(self, headings: Sequence[str]) -> None:
        labels = [_label(heading) for heading in headings]
        found = [word for label, _ in labels for word in label]
        self._scope = frozenset(content(found))
        self._named_scope = self._namer.in_heading(found) | self._scope & group_keys("modifiers")
        if self._source.format == "database":  # a table's name is mostly a programmer's word
            named = self._namer.in_file_name(" ".join(headings))
            self._scope = self._named_scope = named | self._scope & group_keys("modifiers")
        self._section_period = combined(p for _, p in labels if p) or self._title_period
        self._thread.new_section()

    def _state(
        self, quote: Quote, figure: Amount | Moment, said: set[str], naming: Naming, unsaid: Keys
    ) -> Statement:
        all_words = frozenset(said | unsaid)
        text = quote.text[figure.start : figure.end]
        return Statement(
            quote.model_copy(update={"figure": text, "at": figure.start, "cites": self._cited}),
            figure,
            all_words,
            all_words & (naming.all | unsaid),
            naming.subject,
            self._title | self._scope | self._thread.main,
            self._named_scope if naming.subject else self._scope | self._thread.part,
            None,
            about=self._about,
        )

    def _is_sure(self, name: Keys, found: Sequence[Word]) -> bool:
        """Much that looks like a name is none, but a real subject is named again."""
        tokens = [word.text for word in found if word.key in name]
        again = all(self._uses[pair] > 1 for pair in _pairs(" ".join(tokens)))
        return self._short or again

    def _dated(self, own: Moment | None) -> Moment | None:
        """A quarter or a month without a year is in the year that the text is about."""
        if own and not own.year:
            year = self._period.year if self._period else 0
            return replace(own, year=year, vague=own.vague or not year)
        return own or self._period

    def _sentence(self, quote: Quote) -> Iterator[Statement]:
        text = quote.text
        for citation in find_citations(text):
            self._cited = citation["cited"]
            text = text[: citation.start()] + " " * len(citation[0]) + text[citation.end() :]
        text = _NOISE.sub(lambda noise: " " * len(noise[0]), text)
        if _CODE.search(text) or not any(map(str.isalnum, text)):
            return
        # A title's numbers and words are only its name.
        titles, written = list(_TITLE.finditer(text)), text
        text = _TITLE.sub(lambda title: re.sub(r"[\d不未没]", "·", title[0]), text)
        moments = find_moments(text)
        amounts = find_amounts(text := _blank(text, moments, "\0"))
        if len(amounts) > _MOST_IN_SENTENCE:  # a table that lost its layout
            return
        found = words(text := _blank(text, amounts, "\1"))
        written = _blank(written, [*moments, *amounts], "\1")
        naming = self._namer.in_sentence(text, found)
        unsaid = self._thread.follow(naming) | naming.subject
        if naming.subject:
            self._about = naming.subject if self._is_sure(naming.subject, found) else frozenset()
        undoubted = text[-1] not in "?？" and all(word.group != "doubt" for word in found)
        so_far, gist = _SoFar(), ""
        for clause in split_clauses(text, found, amounts, moments):
            span = range(clause.lead, clause.start + len(clause.text))
            denied = any(word.group == "denial" and word.start in span for word in found)
            # "…, up 8%" is about what came before it.
            said = _bare(written[span.start : span.stop])
            gist = said if clause.keys - _LINKS else f"{gist} {said}"
            marks: dict[str, Any] = {"gist": gist, "setting": _bare(written)}
            if named := [title[0] for title in titles if title.start() in span]:
                marks["about"] = frozenset(named[-1:])
            asserted = undoubted and not denied
            renamed = so_far.opening and clause.words and clause.words[0].key in naming.others
            about = naming, frozenset() if renamed else unsaid
            own = combined(clause.moments)
            if own and own.year and not own.vague and (not clause.amounts or clause.keys & _ONCE):
                statement = self._state(quote, own, clause.keys, *about)
                many = bool(_ONE_OF_MANY.search(clause.text))
                yield replace(statement, asserted=asserted, repeatable=many, **marks)
            for amount in clause.amounts:
                statement = self._amount(quote, clause, amount, so_far, about)
                yield replace(statement, asserted=asserted and statement.asserted, **marks)
            so_far.opening |= clause.keys & (naming.others | {"#forecast"})
            if clause.sets_the_scene:
                so_far.opening |= qualifier_keys(clause)
        self._period = combined(so_far.periods) or self._period
        if not (amounts or moments or naming.subject) and _NOUN_FIRST.match(text):
            self._thread.part = frozenset(content(found[:3]))
        if not amounts and moments and not content(found) & group_keys("events"):
            self._period = self._dated(combined(moments))

    def _amount(
        self,
        quote: Quote,
        clause: Clause,
        amount: Amount,
        so_far: _SoFar,
        about: tuple[Naming, Keys],
    ) -> Statement:
        before = clause.text[: amount.start - clause.start]
        said = words_for(clause, amount) | so_far.opening
        change = (said & _DIRECTIONS and not _LEVEL.search(before)) or before.endswith(" by ")
        if ahead := content([w for w in clause.words if w.start < amount.start]) - _LINKS:
            so_far.lead = ahead
        elif change or not said - so_far.opening - _DIRECTIONS:  # "…, up 8%"
            said |= so_far.last
        else:  # "…and 11% in the placebo group"
            said |= so_far.lead
        earlier, figure = bool(_EARLIER.search(before)), amount
        so_far.last = said - _LINKS
        if change := change and not earlier:
            figure = replace(amount, value=-amount.value) if "#fall" in said else amount
        elif amount.zero:
            figure = replace(amount, value=amount.value + amount.zero)
        own = combined(clause.moments)
        period = self._dated(own)
        if period and not own and not period.as_of and _NOW.search(clause.text):
            period = Moment(vague=True, as_of=True)
        if not earlier and quote.text[clause.start - 1] not in "(（":
            self._period = period
            so_far.periods += filter(None, [period])
        # "From 120 to 185 in 2023" does not say when it was 120.
        undated = earlier and (not own or amount is not clause.amounts[-1])
        unclear = undated or amount.hedge == "range" or len(clause.amounts) > _MOST_AMOUNTS
        statement = self._state(
            quote, figure, so_far.last | ({"#change"} if change else set()), *about
        )
        many = bool(_INDEFINITE.search(before) or _FURTHER.search(quote.text))
        many |= amount in qualifiers(clause)
        return replace(
            statement,
            period=period,
            asserted=not unclear,
            repeatable=many or "#past" in said,
            counted=counted_by(clause, amount),
        )

    def _row(self, passage: Passage, quote: Quote) -> Iterator[Statement]:
        labels, units, periods = list[str](), "", list[Moment]()
        figures: list[tuple[str, Amount | Moment]] = []
        end = 0
        for name, cell in passage.cells:
            start = end + len(f"{name}: " if name else "")
            end = start + len(cell) + 2
            figure = _cell(name, cell)
            if isinstance(figure, Moment) and not keys(name) & group_keys("events"):
                periods.append(figure)
            elif figure:
                figures.append((name, replace(figure, start=start, end=start + len(cell))))
            elif len(cell) > _LONGEST_LABEL or _PROSE.search(cell):
                for sentence in split_sentences(cell):
                    yield from self._sentence(quote.model_copy(update={"text": sentence}))
            else:
                labels.append(cell)
                units += f" ({name})"
        caption = "" if "#each" in keys(" ".join(labels)) else self._caption
        around = [units, caption, *passage.headings[-1:]]
        for name, figure in figures:
            heading = " ".join([*labels, name]).replace("_", " ")
            if isinstance(figure, Amount):
                figure, rest = with_heading(figure, heading)
                if rest == heading and not keys(heading) & {"#staff", "#store", "#customer"}:
                    figure, _ = with_heading(figure, " ".join(around))
                heading = rest
            found, period = _label(heading)
            said = content(found)
            names = self._namer.in_heading(_label(" ".join(labels))[0]) & said
            if isinstance(figure, Amount) and said & _DIRECTIONS:
                figure = replace(figure, value=-figure.value) if "#fall" in said else figure
                said = said - _DIRECTIONS | {"#change"}
            elif isinstance(figure, Amount):
                figure = replace(figure, value=figure.value + figure.zero)
            unsaid = frozenset() if names else self._thread.main
            statement = self._state(quote, figure, said, Naming(others=names), unsaid)
            own = combined([*periods, *filter(None, [period])])
            dated = self._dated(own) if isinstance(figure, Amount) else None
            gist, named = _bare(heading), names or self._thread.main
            yield replace(
                statement, period=dated, in_table=True, gist=gist, setting=gist, about=named
            )


def _cell(name: str, cell: str) -> Amount | Moment | None:
    """The cell's value, if it holds nothing else."""
    if _CODE_COLUMN.search(name) or not re.search(r"\d", cell) or len(cell) > _LONGEST_TITLE:
        return None
    moments = find_moments(cell)
    dated = _TIME_COLUMN.search(name) or not name or keys(name) & group_keys("events")
    if moments and (not cell.isdecimal() or (dated and not _label(name)[1])):
        return None if keys(_blank(cell, moments, " ")) else combined(moments)
    negative = cell[0] + cell[-1] == "()"
    amounts = find_amounts(cell, cell=True)
    if len(amounts) != 1 or keys(_blank(cell, amounts, " ")):
        return None
    if re.fullmatch(r"(?i)month|quarter|week|day|月份?|季度", name):
        return None
    return replace(amounts[0], value=-amounts[0].value) if negative else amounts[0]
