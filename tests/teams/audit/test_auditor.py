import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

from agency import File
from agency_kit.facts import Claims, Condition, Dataset, Fact, FactSheet, Measure
from agency_kit.reports import Block, Document, Dossier, Section, publish
from agency_kit.tables import clean_table, read_paths
from agency_teams.audit import audit_report
from agency_teams.audit.auditor import audit
from agency_teams.audit.files.alignment import compare_markdown
from agency_teams.audit.single_table import as_described
from agency_teams.audit.values import recompute
from tests.teams.audit.released import released_dossier
from tests.teams.sales.team import days, run, write


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("audit"), random.Random(3)
    rows = [
        (day, city, chance.randint(size, 2 * size) * (3 if f"{day:%y%m}" == "2304" else 1))
        for day in days("2022-01-01", "2024-10-31")
        for city, size in (("Oslo", 4000), ("Rome", 900), ("Bern", 300))
    ]
    path = write(["Date", "City", "Sales (USD)"], rows, folder / "sales.csv")
    return {"en": run(path, folder=folder), "zh": run(path, "写一份销售报告", folder=folder)}


def check(result, name, text):
    dossier = Dossier.model_validate_json(result.files["facts.json"])
    texts = {"report.md": result.text, name: text}
    return audit(dossier, texts, sources=result.report.described.sources)


def edited(text, pattern, replacement):
    text, count = re.subn(pattern, replacement, text, count=1)
    assert count
    return text


def bump(found):
    return found[0][:-1] + str((int(found[0][-1]) + 1) % 10)


@pytest.mark.parametrize(
    ("language", "pattern", "replacement", "kind"),
    [
        ("en", r"came to \$\d{3}", bump, "wrong figure"),
        ("en", r"\| Oslo \| \$\d,\d", bump, "wrong figure"),
        ("en", r" up (?=\d)", " down ", "flipped direction"),
        ("en", r"\*\*\+", "**-", "flipped direction"),
        ("en", r"unusually high", "unusually low", "flipped direction"),
        ("en", r"in October 2024", "in August 2024", "wrong period"),
        ("en", r"on October 2023", "on October 2022", "wrong period"),
        ("en", r"month-on-month move", "year-on-year move", "wrong period"),
        ("en", r"came to \$", "came to €", "wrong unit"),
        ("en", r"(?<=\d)M against", "K against", "wrong unit"),
        ("en", r"came to \$(\d+)K", r"came to \1 litres", "wrong unit"),
        ("en", r"## Trend", "Margins reached 42%.\n\n## Trend", "invented number"),
        ("en", r"Look for a change", "Look for the 12 changes", "invented number"),
        ("en", r"\Z", "\nOnline sales doubled.\n", "invented number"),
        ("en", r"\Z", "\nBern fell sharply.\n", "unverifiable claim"),
        ("en", r"\| Oslo \|", "| Paris |", "changed claim"),
        ("en", r"is not always unusual", "is always unusual", "changed claim"),
        ("en", r"\| Rome \|.*\n", "", "missing claim"),
        ("zh", r"销售额为\d", bump, "wrong figure"),
        ("zh", r"增长(?=\d)", "下降", "flipped direction"),
        ("zh", r"较2023年10月", "较2023年9月", "wrong period"),
        ("zh", r"万美元", "亿美元", "wrong unit"),
        ("zh", r"## 走势", "新增客户300家。\n\n## 走势", "invented number"),
    ],
)
def test_each_planted_error_is_named_with_its_line(made, language, pattern, replacement, kind):
    honest = made[language].text
    text = edited(honest, pattern, replacement)
    problems = check(made[language], "report.md", text).problems
    assert {problem.kind for problem in problems} == {kind}
    pairs = enumerate(zip(text.splitlines(), [*honest.splitlines(), "", ""], strict=False), 1)
    assert problems[0].line == next(n for n, (new, old) in pairs if new != old)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_number_in_the_report_can_be_changed_unnoticed(made, language):
    dossier = Dossier.model_validate_json(made[language].files["facts.json"])
    claims, text = Claims(dossier.sheet, language), made[language].text
    numbers = list(re.finditer(r"\d+", text))
    assert len(numbers) > 150
    for found in numbers:
        changed = text[: found.start()] + bump(found) + text[found.end() :]
        problems = compare_markdown(dossier.template, claims, changed)
        assert any(not problem.harmless for problem in problems), found


def test_rewording_and_other_line_ends_are_no_errors(made):
    text = (
        edited(made["en"].text, "Suggested actions", "Next steps") + "\nWith thanks to Finance.\n"
    )
    result = check(made["en"], "report.md", text.replace("\n", "\r\n"))
    assert (result.problems, len(result.notes)) == ([], 2)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement"),
    [
        ("report.html", r"<b><span.*?>\$\d", bump),
        ("monthly.csv", r"2023-02,\d", bump),
        ("monthly.csv", r"false,true", "false,false"),
        ("charts/trend.svg", r'cy="\d', bump),
        ("charts/contribution.svg", r"\$\d", bump),
    ],
)
def test_the_files_beside_the_report_are_audited_too(made, name, pattern, replacement):
    problems = check(
        made["en"], name, edited(made["en"].files[name], pattern, replacement)
    ).problems
    assert [problem.file for problem in problems] == [name]


def republished(result, dossier):
    dossier.sheet.described.sources = result.report.described.sources
    return publish(dossier.template, dossier.sheet)


def is_rejected_with_a_wrong_value(dossier, kind, publish_again, **fields):
    facts = dossier.sheet.facts
    alike = (n for n, f in facts.items() if f.kind == kind and fields.items() <= dict(f).items())
    name = next(name for name in alike if facts[name].value)
    wrong = "2024-10-30" if kind == "last" else str(facts[name].number + 1)
    facts[name] = facts[name].model_copy(update={"value": wrong})
    verdict = audit_report(publish_again())
    return not verdict.approved and f"{name} ({kind})" in verdict.feedback


@pytest.mark.parametrize("kind", ["value", "change", "derived", "formula", "difference"])
def test_an_author_whose_files_all_agree_on_a_wrong_value_is_rejected(made, kind):
    dossier = Dossier.model_validate_json(made["en"].files["facts.json"])
    assert is_rejected_with_a_wrong_value(dossier, kind, lambda: republished(made["en"], dossier))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        *((kind, {}) for kind in ("sum", "difference", "change", "rank", "quantile", "outlier")),
        *((kind, {}) for kind in ("last", "accounted")),
        ("count", {"rows": "duplicate"}),
    ],
)
def test_so_is_a_wrong_value_in_a_report_of_format_1(tmp_path, kind, fields):
    dossier = released_dossier("sales", tmp_path)
    again = partial(publish, dossier.template, dossier.sheet)
    assert is_rejected_with_a_wrong_value(dossier, kind, again, **fields)


def test_a_number_written_into_the_template_is_rejected(made):
    dossier = Dossier.model_validate_json(made["en"].files["facts.json"])
    dossier.template.sections[0].blocks.append(Block(text="Margins were 42%."))
    assert (
        'invented number: it says "42"' in audit_report(republished(made["en"], dossier)).feedback
    )


def test_a_delivered_file_or_summary_that_the_facts_do_not_give_is_rejected(made):
    report = made["en"].report
    assert "extra.csv" in audit_report(report, [File.from_bytes("extra.csv", "1,2")]).feedback
    assert not audit_report(report.model_copy(update={"summary": "Up 50%."})).approved


def test_definitions_that_do_not_fit_the_data_are_rejected(made):
    data = json.loads(made["en"].files["facts.json"])
    data["sheet"]["described"]["description"]["metrics"]["revenue"]["sql"] = "sum(Nothing)"
    facts = File.from_bytes("facts.json", json.dumps(data))
    verdict = audit_report(made["en"].report.model_copy(update={"facts": facts}))
    assert "do not fit this data" in verdict.feedback


@pytest.mark.parametrize(
    ("quote", "approved"), [("card was declined", True), ("card broke", False)]
)
def test_another_teams_counts_and_quotes_are_audited_without_dates(quote, approved):
    raw = read_paths([write(["Comment"], [("My card was declined",), ("Fine",)])], Path.cwd())
    dataset = Dataset(measures={"main": Measure(columns=(), label="Comments")})
    sheet = FactSheet(collected=raw, rules=clean_table(raw, Path.cwd()).rules, dataset=dataset)
    count = sheet.add(Fact(kind="count", value="2"))
    said = sheet.add(Fact(kind="quote", column="Comment", text=quote, value=quote))
    section = Section(heading="Summary", blocks=[Block(text=f"{{{count}}} comments: {{{said}}}")])
    report = publish(Document(language="en", title="Feedback", sections=[section]), sheet)
    assert audit_report(report).approved == approved


def test_each_quote_is_looked_for_only_in_the_rows_that_it_names():
    said = [("Oslo", 'It\'s "late" again'), ("Rome", "很好"), ("Rome", "Fine")]
    raw = read_paths([write(["City", "Comment"], said)], Path.cwd())
    dataset = Dataset(measures={"main": Measure(columns=(), label="Comments")})
    sheet = FactSheet(collected=raw, rules=clean_table(raw, Path.cwd()).rules, dataset=dataset)
    right = {}
    for text, test, found in [
        ('\'s "late"', {"values": ("Oslo",)}, True),
        ("late", {"values": ("Rome",)}, False),
        ("很好", {"values": ("Rome",)}, True),
        ("很好", {"values": ("rome",)}, False),
        ("很好", {"values": ("rome",), "compare": "text"}, True),
        ("Fine", {"values": ("Oslo", "Rome")}, True),
        ("Fine", {"values": ("Rome",), "operator": "not in"}, False),
        ("Fine", {"values": (None,)}, False),
    ]:
        where = (Condition(column="City", **test),)
        fact = Fact(kind="quote", column="Comment", text=text, value=text, where=where)
        right[sheet.add(fact)] = text if found else None
    assert recompute(sheet, as_described(sheet, raw, sheet.rules)).values == right
