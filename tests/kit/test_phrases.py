import tomllib
from pathlib import Path

import pytest

from agency_kit.phrases import Phrases

ROOT = Path(__file__).parents[2]


@pytest.fixture
def team(tmp_path):
    (tmp_path / "phrases").mkdir()
    english = 'lead = "{a:measure} in $place: {total}"\n[day]\nquiet = "quiet ${place}s"'
    (tmp_path / "phrases/en.toml").write_text(english)
    (tmp_path / "phrases/zh.toml").write_text('lead = "$place的{a:measure}：{total}"', "utf-8")
    return str(tmp_path / "team.py")


def test_a_phrase_points_to_facts_and_takes_text_as_it_is(team):
    assert Phrases(team, "en")("lead", "f1", total="f2", place="$x") == "{f1:measure} in $x: {f2}"
    assert Phrases(team, "zh", place="北")("lead", "f1", total="f2") == "北的{f1:measure}：{f2}"


def test_a_missing_phrase_comes_from_the_kit_and_then_from_english(team):
    say = Phrases(team, "zh").given(place="shop")
    assert say.listed(["甲", "", "乙", "丙"]) == "甲、乙和丙"
    assert say("day.quiet") == "quiet shops"
    with pytest.raises(KeyError, match="absent"):
        say("absent")


def keys(table, prefix=""):
    for key, value in table.items():
        yield from keys(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


@pytest.mark.parametrize(
    "english", [p for top in ("kit", "teams") for p in (ROOT / top).rglob("phrases/en.toml")]
)
def test_the_catalogues_of_a_team_have_the_same_keys(english):
    both = [tomllib.loads(p.read_text("utf-8")) for p in (english, english.with_name("zh.toml"))]
    assert set(keys(both[0])) == set(keys(both[1]))
