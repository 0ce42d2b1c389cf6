"""The auditor: each figure is recomputed from the data, and each file rendered again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from itertools import islice, zip_longest

from pydantic import ValidationError

from agency import Database, File, Verdict, agent, current_context, payloads
from agency_kit.dataset.models import Source
from agency_kit.facts.claims import PLACEHOLDER, Claims, TemplateError, style_of
from agency_kit.facts.definitions import TEXT_KINDS, Fact, StoredAnswer
from agency_kit.facts.queries import queries_of
from agency_kit.metrics.query import QUERY_FILE
from agency_kit.reports.documents import Dossier
from agency_kit.reports.rendering import render, render_format, summary
from agency_kit.reports.report import DATASET_FILE, FACTS_FILE, AnyReport
from agency_kit.tables import RawTable, Rules
from agency_kit.tools import sql
from agency_teams.audit.errors import Uncheckable
from agency_teams.audit.files.alignment import Problem, compare_file, compare_markdown
from agency_teams.audit.files.attachments import check_attachments
from agency_teams.audit.files.formats import FORMATS, compare_format

_TOLERANCE = Decimal("1e-6")
_MOST_IN_FEEDBACK = 20
_CHANGED = "If rows of the database have changed since, ask about a period that is over, or a copy."


@dataclass
class Audit:
    figures: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    """Edits to report.md that touch no figure."""
    cross_checked: bool = False

    @property
    def passed(self) -> str:
        """What it has shown, if it found no problem."""
        if self.cross_checked:
            return "the report shows the cross-checked result, which cannot be recomputed."
        return f"all {self.figures:,} figures match the data."


@agent(
    role="auditor",
    timeout=1800,
    tools=sql.TOOLS,
    reads_in_place=True,
    examples=[
        "audit the report",
        "double-check and verify every number against the data",
        "make sure that the figures are right",
        "审核报告",
        "核对每一个数字是否准确",
    ],
)
def audit_report(output: AnyReport, files: list[File] | None = None) -> Verdict:
    """Audit a finished report: recheck each of its numbers against the collected data."""
    given = [*output.files, *(files or ())]
    texts = {
        f.name: f.read_bytes() if f.name in (*FORMATS, FACTS_FILE) else f.read_text() for f in given
    }
    try:
        dossier = Dossier.model_validate_json(texts.pop(FACTS_FILE))
    except ValidationError as error:
        invalid = payloads.describe_invalid(error)
        return Verdict(approved=False, feedback=f"{FACTS_FILE} cannot be read: {invalid}.")
    sources = output.described.sources if output.described else None
    result = audit(dossier, texts, output.collected, dossier.sheet.rules, sources)
    # One wrong fact shows in many lines of the other files, which must not crowd it out.
    found = sorted(result.problems, key=lambda each: each.file not in (DATASET_FILE, FACTS_FILE))
    problems = [str(problem) for problem in found + result.notes]
    if not problems and (output.title, output.summary) != summary(dossier):
        problems.append("The output's title or summary is not the report's own.")
    if problems and any(isinstance(s.database, Database) for s in (sources or {}).values()):
        problems.insert(1, _CHANGED)
    if problems:
        return Verdict(approved=False, feedback="\n".join(problems[:_MOST_IN_FEEDBACK]))
    return Verdict(approved=True, feedback=result.passed[0].upper() + result.passed[1:])


def audit(
    dossier: Dossier,
    files: Mapping[str, str | bytes],
    collected: RawTable | None = None,
    rules: Rules | None = None,
    sources: Mapping[str, Source] | None = None,
) -> Audit:
    """Check the files, by name. report.md must be among them, and only `FORMATS` are bytes.

    The data is `sources` for a description's tables, or else the `collected` table and its `rules`.
    """
    from agency_teams.audit.single_table import as_described
    from agency_teams.audit.values import recompute

    sheet, texts = dossier.sheet, {n: text for n, text in files.items() if isinstance(text, str)}
    result = Audit(sheet.figures, list(_loose_numbers(dossier)), [], bool(sheet.cross_checked))
    try:
        if sheet.described and sources:
            data = sheet.described.model_copy(update={"sources": sources})
        elif collected and rules and not sheet.described:
            data = as_described(sheet, collected, rules)
        else:
            raise Uncheckable("The report does not come with its data.")
        values, departures = check_attachments(sheet, texts, collected)
        found = recompute(sheet, data, current_context())
        result.problems += departures
        result.problems += [
            Problem("wrong reading", DATASET_FILE, detail=m) for m in found.misreadings
        ]
        values |= found.values
        wrong = {n: f for n, f in sheet.facts.items() if not _agree(f, values[n], found.slack)}
        right = {n: f.model_copy(update={"value": values[n]}) for n, f in wrong.items()}
        true_sheet = sheet.model_copy(update={"facts": sheet.facts | right})
        true_dossier = dossier.model_copy(update={"sheet": true_sheet})
        expected = render(true_dossier)
    except (TemplateError, Uncheckable) as error:
        result.problems.append(Problem("unverifiable claim", FACTS_FILE, detail=str(error)))
        return result
    for name, answer in sheet.answers.items():
        differences = _differences(name, answer, found.answers[name], found.slack)
        result.problems += islice(differences, _MOST_IN_FEEDBACK)
    claims = Claims(true_sheet, dossier.template.language)
    for name in sorted(texts, key=lambda name: name != "report.md"):
        if name == "report.md":
            for problem in compare_markdown(dossier.template, claims, texts[name]):
                (result.notes if problem.harmless else result.problems).append(problem)
        elif name in expected:
            result.problems += compare_file(name, expected[name], texts[name])
        elif name not in (
            *sheet.attachments,
            *((DATASET_FILE, QUERY_FILE) if sheet.described else ()),
        ):
            detail = f"{FACTS_FILE} does not describe this file."
            result.problems.append(Problem("unverifiable claim", name, detail=detail))
    for name, content in files.items():
        if isinstance(content, bytes):
            result.problems += compare_format(
                name, render_format(true_dossier, FORMATS[name]), content
            )
    for name, fact in wrong.items():
        detail = f"{name} ({fact.kind}): {claims.part(name)}"
        said, true = fact.value or "nothing", values[name] or "nothing"
        result.problems.append(Problem("wrong figure", FACTS_FILE, 0, said, true, detail))
    if (
        not (result.problems or sheet.described)
        and not dossier.sql.items() <= queries_of(sheet).items()
    ):
        detail = "A query is not that of its figure's definition."
        result.problems.append(Problem("unverifiable claim", FACTS_FILE, detail=detail))
    return result


def _agree(fact: Fact, value: str | None, slack: Decimal) -> bool:
    if fact.kind in (*TEXT_KINDS, "first", "last"):
        return fact.value == value
    exact = fact.kind in ("sum", "count", "largest", "smallest") and not fact.peers
    return _near(
        fact.value, value, Decimal(0) if exact else _TOLERANCE + _slack(style_of(fact), slack)
    )


def _slack(style: str, slack: Decimal) -> Decimal:
    """A percentage or a count is not in the units of the floats."""
    return slack if style == "amount" else min(slack, 100 * _TOLERANCE)


def _near(said: str | None, true: str | None, slack: Decimal) -> bool:
    try:
        return (
            said == true
            if said is None or true is None
            else abs(Decimal(said) - Decimal(true)) <= slack
        )
    except InvalidOperation:
        return False


def _differences(
    name: str, said: StoredAnswer, true: StoredAnswer, slack: Decimal
) -> Iterator[Problem]:
    styles = ["percent" if f.show in ("change", "share") else "amount" for f in said.query.figures]
    slacks = [_TOLERANCE + _slack(style, slack) for style in styles]
    for place, (own, right) in enumerate(zip_longest(said.rows, true.rows), 1):
        row = f"row {place} of the answer {name}"
        if not (own and right and (own.labels, len(own.figures)) == (right.labels, len(styles))):
            found, wanted = (", ".join(map(str, r.labels)) if r else "no row" for r in (own, right))
            yield Problem("changed claim", FACTS_FILE, 0, found, wanted, row)
            return
        for figure, other, allowed in zip(own.figures, right.figures, slacks, strict=True):
            if not _near(figure, other, allowed):
                yield Problem(
                    "wrong figure", FACTS_FILE, 0, figure or "nothing", other or "nothing", row
                )


def _loose_numbers(dossier: Dossier) -> Iterator[Problem]:
    """A digit in the template itself would be rendered without ever being checked."""
    measures = dossier.sheet.dataset.measures.values()
    labels = [m.label for m in measures if not set(_digits(m.label)) <= set(_digits(*m.columns))]
    for template in dict.fromkeys([*dossier.template.templates(), *labels]):
        if digits := _digits(PLACEHOLDER.sub(" ", template)):
            yield Problem("invented number", FACTS_FILE, found=digits[0], detail=template)


def _digits(*texts: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)*", " ".join(texts))
