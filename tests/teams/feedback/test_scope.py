"""The goal's words, and the columns beside the comments."""

import re

import pytest

from agency import InputError
from agency_teams.feedback.records import unpack
from tests.teams.feedback.team import MODULES, Asked, collect, labelled, run, write


def reviews(stars=lambda rating: rating, heading="rating"):
    """Payments begin to fail in June, on Android. Logins are complained of more, but mildly."""
    of = {(m, s): [] for _, m, s in labelled("en")}
    for text, module, sentiment in labelled("en"):
        of[module, sentiment].append(text)
    kinds = [
        ("payment", "negative", 1, 30),
        ("login", "negative", 3, 50),
        ("delivery", "positive", 5, 40),
    ]
    rows = [("date", "channel", heading, "review")]
    for module, sentiment, rating, count in kinds:
        for n in range(count):
            paying, texts = module == "payment", of[module, sentiment]
            day = f"2024-{6 if paying else 1 + n % 6:02}-{1 + n % 28:02}"
            channel = "Android" if paying or n % 5 == 0 else "Web"
            rows.append((day, channel, stars(rating), f"{texts[n % len(texts)]} #{n}"))
    return write("reviews.csv", rows)


def test_ratings_rank_the_problems_and_dates_and_channels_place_them():
    text = run(reviews(), modules=MODULES).files["report.md"]
    action = next(line for line in text.splitlines() if line.startswith("1. "))
    assert action.startswith("1. Fix “payment”: 30 complaints.")
    assert "average rating is 1.0, against 3.2 for all" in action
    assert "It is growing: 0.0% of the complaints before" in action
    assert "It is commoner in channel “Android”, which has 100.0% of these" in action


def test_a_channel_is_one_however_it_is_typed():
    path = reviews()
    text = path.read_text(encoding="utf-8")
    for typed in ("ANDROID", "Ａｎｄｒｏｉｄ", "Android."):
        text = text.replace("Android,", f"{typed},", 3)
    path.write_text(text, encoding="utf-8")
    points = run(path, modules=MODULES).rows("points.csv")
    assert {point["channel"] for point in points} == {"Android", "Web"}


@pytest.mark.parametrize(
    ("stars", "heading"),
    [
        (lambda n: f"{n}.0 out of 5 stars", "q7"),
        (lambda n: 6 - n, "score"),
        (lambda n: "★" * n, "评分"),
    ],
)
def test_a_rating_is_known_by_going_with_the_tone_whichever_way_it_runs(stars, heading):
    text = run(reviews(stars, heading), modules=MODULES).files["report.md"]
    assert "1. Fix “payment”" in text and "Ranked by what each costs in ratings" in text


def test_a_number_that_does_not_go_with_the_tone_is_no_rating():
    numbers = iter(range(1000))
    text = run(reviews(lambda _: next(numbers) % 4, "floor"), modules=MODULES).files["report.md"]
    assert "rating" not in text


@pytest.mark.parametrize(
    ("goal", "rows"),
    [
        ("Analyse this customer feedback and tell me what to fix first", 120),
        ("What did people complain about last month?", 44),
        ("Summarise the reviews from June 2024, Android only", 34),
        ("Analyse the feedback, excluding Web", 48),
        ("What do the 1-star reviews say?", 30),
        ("Analyse the reviews with a rating below 4", 80),
        ("分析2024年6月Android的用户反馈", 34),
        ("If my team can only fix three things next sprint, which should they be?", 120),
    ],
)
def test_the_goal_chooses_the_rows(goal, rows):
    assert len(unpack(collect(reviews(), goal).scope.rows)) == rows


@pytest.mark.parametrize(
    ("goal", "named"),
    [
        ("Analyse the feedback from Germany", "Germany"),
        ("Analyse the feedback, excluding resellers", "resellers"),
        ("Analyse the feedback for 2019", "2019"),
        ("Group these reviews by theme and reply to each customer", "reply to"),
    ],
)
def test_a_part_of_the_goal_that_cannot_be_honoured_is_named(goal, named):
    with pytest.raises((InputError, Asked), match=named):
        collect(reviews(), goal)


def test_the_report_answers_each_part_of_the_goal():
    goal = (
        "Top 1 problem by channel in June 2024, and what do they say about parking? For an offsite."
    )
    result = run(reviews(), goal=goal, modules=MODULES)
    text = result.files["report.md"]
    assert "Only: in 2024-06" in text and len(result.rows()) == 44
    assert "1. Fix" in text and "2. Fix" not in text
    assert re.search(r"\| Android \| 34 \| 3\d \| 1.4 \| payment \|", text), text
    assert "No comment mentions “parking”." in text and "“offsite”" in text


def test_a_goal_about_praise_starts_with_it():
    summary = run(reviews(), goal="What do customers love?", modules=MODULES).report.summary
    assert summary.startswith("Praised most: “delivery”.")


def test_dates_that_could_be_day_first_are_asked_about_only_if_the_goal_needs_them():
    path = write(
        "r.csv", [("date", "text"), *((f"0{n}/0{9 - n}/2024", "It is slow") for n in (3, 4, 7))]
    )
    assert [day for _, day, _ in unpack(collect(path).scope.rows)] == [""] * 3
    with pytest.raises(Asked, match="date_order"):
        collect(path, "Analyse the feedback from March 2024")
