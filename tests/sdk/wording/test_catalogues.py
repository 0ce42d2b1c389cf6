"""The Chinese catalogues stay true to the English in the source."""

import re
import tomllib

import pytest

from agency._wording.remedies import remedies_in, worded
from agency._wording.translation import catalogues
from tests.sdk.wording.source_text import ROOT, sentences_in, strings_in

PACKAGES = "sdk/agency services/agency_services kit/agency_kit teams/agency_teams cli/agency_cli"
SERVICES, KIT, TEAMS = PACKAGES.split()[1:4]
WHOLLY_TRANSLATED = f"""
    sdk/agency/diagnosis.py sdk/agency/periods sdk/agency/_client/inputs.py
    {SERVICES}/planner/language {SERVICES}/planner/matching {SERVICES}/planner/restrictions
    {SERVICES}/orchestrator/api/admission.py {SERVICES}/orchestrator/api/follow_ups.py
    {SERVICES}/orchestrator/core/decisions.py
    {KIT}/tables {KIT}/documents {KIT}/dataset/infer {KIT}/dataset/sources
    {TEAMS}/sales/analyzer.py {TEAMS}/sales/study.py {TEAMS}/feedback/collector.py
    {TEAMS}/feedback/columns.py {TEAMS}/feedback/request {TEAMS}/orders/collector.py
    {TEAMS}/research/collector.py {TEAMS}/audit/auditor.py
"""
SEEN_IN_THE_CONSOLE = f"""
    {SERVICES}/planner {SERVICES}/shared {SERVICES}/workspace {SERVICES}/gateway/console
    {SERVICES}/orchestrator/core {SERVICES}/orchestrator/driver {SERVICES}/orchestrator/journal
    {SERVICES}/orchestrator/schedules {SERVICES}/orchestrator/api/admission.py
    {SERVICES}/orchestrator/api/follow_ups.py {SERVICES}/orchestrator/api/run_views.py
    {SERVICES}/executor {SERVICES}/verifier {KIT} {TEAMS}
    sdk/agency/periods sdk/agency/_contracts sdk/agency/_agents sdk/agency/_models
"""
SENTENCE = re.compile(r'(?=.* )(?=.*[a-z]{2})(?!.*(\(\?|SELECT|JOIN))[A-Z{"-].*[.?]')
COMMAND_LINE = re.compile(r"(?<![\w-])(-[pi]\b|--[a-z]{2})|`agency [a-z]")


def entries(package, *tables):
    found = tomllib.loads((ROOT / package / "messages.zh.toml").read_text(encoding="utf-8"))
    return {english: zh for table in tables for english, zh in found.get(table, {}).items()}


def bare(english):
    return re.sub(r"\{\d\}", "{}", english)


def is_written(english, package):
    """Whether each piece of it between values and punctuation is in the source."""
    source = "\n".join(strings_in(package)).lower()
    return all(
        piece.strip().lower() in source for piece in re.split(r'\{\d?\}|[.,:"]|\bbut\b', english)
    )


def fillings(sentence, english):
    """What a sentence of the source must be filled with to give this one, if it can give it."""
    pattern = "(.*)".join(map(re.escape, sentence.split("{}")))
    has_words = re.search("[a-z]{2}", sentence)
    found = has_words and re.fullmatch(pattern, bare(english), re.IGNORECASE)
    return found and [sentence, *found.groups()]


def test_each_packages_catalogue_is_found():
    assert {path.parent for path in catalogues("zh")} == {ROOT / p for p in PACKAGES.split()}


@pytest.mark.parametrize("package", PACKAGES.split())
def test_each_entry_is_of_english_that_the_source_still_has(package):
    source = sentences_in(package)
    stale = [each for each in entries(package, "sentences") if bare(each) not in source]
    for english in entries(package, "composed"):
        ways = filter(None, (fillings(sentence, english) for sentence in source))
        if not any(all(is_written(piece, package) for piece in way) for way in [[english], *ways]):
            stale.append(english)
    stale += [each for each in entries(package, "parts") if not is_written(each, package)]
    for option in entries(package, "options"):
        stale += [option] * (not is_written(option.replace("=", "{}"), package))
    assert stale == [], "Reword these in messages.zh.toml too, or remove them."


@pytest.mark.parametrize("place", WHOLLY_TRANSLATED.split())
def test_each_sentence_that_a_user_must_act_on_has_its_chinese(place):
    known = {bare(e) for p in PACKAGES.split() for e in entries(p, "sentences", "composed")}
    missing = [
        sentence
        for sentence in sorted(sentences_in(place) - known)
        if SENTENCE.fullmatch(sentence)
        and not any(fillings(sentence, english) for english in known)
    ]
    assert missing == [], "Add these to their package's messages.zh.toml."


@pytest.mark.parametrize("package", PACKAGES.split())
def test_the_chinese_has_the_same_values_and_remedies(package):
    for english, chinese in entries(package, "sentences", "composed", "parts").items():
        slots = [set(re.findall(r"\{(\d)", each)) for each in (english, chinese)]
        assert slots[0] == slots[1], english
        filled = [re.sub(r"\{(\d)(:\w+)?\}", r"v\1", each) for each in (english, chinese)]
        assert set(remedies_in(filled[0])) == set(remedies_in(filled[1])), english


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_message_keeps_a_command_line_in_the_console(language):
    texts = {text for place in SEEN_IN_THE_CONSOLE.split() for text in strings_in(place)}
    advice = [
        text.replace("{}", "x") for text in texts if COMMAND_LINE.search(text) and " " in text
    ]
    assert len(advice) > 80
    shown = [worded(text, "console", language) for text in advice]
    assert [text for text in shown if COMMAND_LINE.search(text)] == []
