"""What is ranked when there is no module list, and why."""

import re
from collections import Counter

import pytest

from tests.teams.feedback.team import comments_file, run, write

# Model-written. The first are said in passing by guests who liked their stay.
SMALL = [
    f"Lovely staff and a wonderful view. Great location. We will be back! {remark}"
    for remark in (
        "The room was a bit small.",
        "Our room was very small.",
        "The rooms are small.",
        "The room was quite small.",
        "Rooms are too small.",
        "My room was really small.",
        "The room is rather small.",
        "Such a small room.",
    )
]
DIRTY = [
    "The carpet was filthy.",
    "Dirty carpet everywhere.",
    "The carpets were stained and dirty.",
    "Disgusting dirty carpet.",
    "Our carpet was very dirty.",
]
REST = [
    *("The wifi kept dropping.", "The wifi was terribly slow.", "Wifi did not work."),
    *("Breakfast was cold.", "The breakfast was awful.", "Poor breakfast."),
    *("Parking is too expensive.", "The parking was overpriced.", "Very expensive parking."),
]
CHARGED = [
    "I was charged twice.",
    "They refused to refund my deposit.",
    "We were overcharged at checkout.",
]
TEXTS = [*SMALL, *DIRTY, *REST]


def problems_of(result, texts, among=TEXTS):
    rows = {str(among.index(text) + 1) for text in texts}
    points = result.rows("points.csv")
    return Counter(p["problem"] for p in points if p["row"] in rows and p["problem"])


def test_what_makes_customers_unhappy_comes_before_what_is_said_most_often():
    result = run(comments_file(TEXTS))
    (dirty,), (small,) = problems_of(result, DIRTY).items(), problems_of(result, SMALL).items()
    assert (dirty[1], small[1]) == (len(DIRTY), len(SMALL))
    summary = result.report.summary
    assert f"Start with complaints like “{dirty[0]}”. 5 comments" in summary
    assert "highest priority score: 25, against 15" in summary
    assert f"“{small[0]}” is the most frequent, with 8 complaints" in summary


def test_severe_complaints_of_one_kind_are_one_problem_and_a_comment_counts_once():
    twice = "I was charged twice. Then they refused to refund me. The carpet was dirty."
    texts = [*TEXTS, *CHARGED, twice]
    result = run(comments_file(texts))
    assert list(problems_of(result, CHARGED, texts).values()) == [3]
    assert list(problems_of(result, [twice], texts).values()) == [1, 1]
    text = result.files["report.md"]
    assert re.search(r"1\. Address complaints of wrong charges.*”: 4\..* Severe: 4\.", text)


def test_a_problem_lies_whole_in_one_theme():
    points = run(comments_file([*TEXTS, *CHARGED])).rows("points.csv")
    homes = {(point["problem"], point["module"]) for point in points if point["problem"]}
    assert len(homes) == len(dict(homes)) >= 5


def test_a_module_shows_its_repeated_problems():
    text = run(comments_file(TEXTS), modules="room, carpet, wifi, food, parking").files["report.md"]
    (line,) = (line for line in text.splitlines() if line.startswith("1. Fix “carpet”"))
    assert "The most repeated are like" in line and "(5)" in line


def test_a_corrected_theme_is_ranked_by_the_name_that_it_was_given():
    fixed = write("fixed.csv", [("text", "module"), *((text, "Housekeeping") for text in DIRTY)])
    text = run(comments_file(TEXTS), corrections=fixed).files["report.md"]
    assert "1. Complaints like “Housekeeping”: 5." in text


@pytest.mark.parametrize(
    "harms",
    [
        {
            "It made my daughter sick.": "injury",
            "The watch is a cheap fake.": "fraud",
            "My card was charged twice.": "money",
            "It stopped working after a week.": "failure",
            "There were burn marks on the table.": "",
            "The shower was freezing.": "",
            "It is far too expensive.": "",
        },
        {
            "用完脸上过敏了": "injury",
            "明显是假货": "fraud",
            "经常死机": "failure",
            "包装太简陋": "",
        },
    ],
)
def test_a_severe_complaint_has_a_kind_and_one_that_only_sounds_alike_has_none(harms):
    points = run(comments_file(harms)).rows("points.csv")
    assert {point["quote"]: point["harm"] for point in points} == harms
