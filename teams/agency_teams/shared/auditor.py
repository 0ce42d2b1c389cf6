"""The auditor: each figure is recomputed from the collected data, and each file rendered again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

from pydantic import ValidationError

from agency import File, Verdict, agent, payloads
from agency_kit.facts import PLACEHOLDER, Claims, Fact, TemplateError, queries_of
from agency_kit.reports import FACTS_FILE, AnyReport, Dossier, render, summary
from agency_kit.tables import RawTable, Rules
from agency_teams.shared.alignment import Problem, compare_file, compare_markdown
from agency_teams.shared.attachments import check_attachments
from agency_teams.shared.recount import Uncheckable, recount

_TOLERANCE = Decimal("1e-6")
_MOST_IN_FEEDBACK = 20


@dataclass
class Audit:
    figures: int = 0
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    """Edits to report.md that touch no figure."""


@agent(
    role="auditor",
    timeout=1800,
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
    texts = {file.name: file.read_text() for file in [*output.files, *(files or ())]}
    try:
        dossier = Dossier.model_validate_json(texts.pop(FACTS_FILE))
    except ValidationError as error:
        invalid = payloads.describe_invalid(error)
        return Verdict(approved=False, feedback=f"{FACTS_FILE} cannot be read: {invalid}.")
    result = audit(dossier, texts, output.collected, dossier.sheet.rules)
    problems = [str(problem) for problem in result.problems + result.notes]
    if not problems and (output.title, output.summary) != summary(dossier):
        problems.append("The output's title or summary is not the report's own.")
    if problems:
        return Verdict(approved=False, feedback="\n".join(problems[:_MOST_IN_FEEDBACK]))
    return Verdict(approved=True, feedback=f"All {result.figures:,} figures match the data.")


def audit(dossier: Dossier, texts: Mapping[str, str], collected: RawTable, rules: Rules) -> Audit:
    """Check the files in `texts`, by name. report.md must be among them."""
    sheet = dossier.sheet
    result = Audit(sum(fact.kind not in ("name", "figures") for fact in sheet.facts.values()))
    result.problems += _loose_numbers(dossier)
    try:
        values, departures = check_attachments(sheet, texts, collected)
        result.problems += departures
        values |= recount(sheet, collected, rules)
        wrong = {n: f for n, f in sheet.facts.items() if not _agree(f, values[n])}
        right = {n: f.model_copy(update={"value": values[n]}) for n, f in wrong.items()}
        true_sheet = sheet.model_copy(update={"facts": sheet.facts | right})
        expected = render(dossier.model_copy(update={"sheet": true_sheet}))
    except (TemplateError, Uncheckable) as error:
        result.problems.append(Problem("unverifiable claim", FACTS_FILE, detail=str(error)))
        return result
    claims = Claims(true_sheet, dossier.template.language)
    for name in sorted(texts, key=lambda name: name != "report.md"):
        if name == "report.md":
            for found in compare_markdown(dossier.template, claims, texts[name]):
                (result.notes if found.harmless else result.problems).append(found)
        elif name in expected:
            result.problems += compare_file(name, expected[name], texts[name])
        elif name not in sheet.attachments:
            detail = f"{FACTS_FILE} does not describe this file."
            result.problems.append(Problem("unverifiable claim", name, detail=detail))
    for name, fact in wrong.items():
        detail = f"{name} ({fact.kind}): {claims.part(name)}"
        said, true = fact.value or "nothing", values[name] or "nothing"
        result.problems.append(Problem("wrong figure", FACTS_FILE, 0, said, true, detail))
    if not result.problems and not dossier.sql.items() <= queries_of(sheet).items():
        detail = "A query is not that of its figure's definition."
        result.problems.append(Problem("unverifiable claim", FACTS_FILE, detail=detail))
    return result


def _agree(fact: Fact, value: str | None) -> bool:
    if fact.value is None or value is None or fact.kind in ("first", "last", "name", "quote"):
        return fact.value == value
    try:
        slack = _TOLERANCE if fact.peers or fact.kind in ("change", "share", "quantile") else 0
        return abs(Decimal(fact.value) - Decimal(value)) <= slack
    except InvalidOperation:
        return False


def _loose_numbers(dossier: Dossier) -> Iterator[Problem]:
    """A digit in the template itself would be rendered without ever being checked."""
    measures = dossier.sheet.dataset.measures.values()
    labels = [m.label for m in measures if not set(_digits(m.label)) <= set(_digits(*m.columns))]
    for template in dict.fromkeys([*dossier.template.templates(), *labels]):
        if digits := _digits(PLACEHOLDER.sub(" ", template)):
            yield Problem("invented number", FACTS_FILE, found=digits[0], detail=template)


def _digits(*texts: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)*", " ".join(texts))
