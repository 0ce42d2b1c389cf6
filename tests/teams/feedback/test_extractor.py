import runpy
from collections import Counter, defaultdict

import pytest

from agency import InputError
from agency_kit.embeddings.embedder import ENGLISH
from agency_kit.embeddings.hub import model_folder
from agency_teams.feedback import extract_feedback
from agency_teams.feedback.extraction import labeller
from tests.teams.feedback.team import (
    MODULES,
    collect,
    comments_file,
    context,
    labelled,
    rows_of,
    run,
    write,
)


def share_right(found, wanted):
    return sum(a == b for a, b in zip(found, wanted, strict=True)) / len(wanted)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_comments_get_their_module_and_sentiment(language):
    texts, modules, sentiments = zip(*labelled(language), strict=True)
    result = run(comments_file(texts), modules="\n".join(dict.fromkeys(modules)))
    assert result.column("text") == result.column("quote") == list(texts)
    assert share_right(result.column("module"), modules) >= 0.9
    assert share_right(result.column("sentiment"), sentiments) >= 0.9


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_theme_is_one_problem_and_is_named_by_one_of_its_complaints(language):
    texts, modules, sentiments = zip(*labelled(language), strict=True)
    themes = defaultdict(list)
    for point in run(comments_file(texts)).rows("points.csv"):
        if point["sentiment"] == sentiments[int(point["row"]) - 1] == "negative":
            themes[point["module"]].append((point["quote"], modules[int(point["row"]) - 1]))
    themes.pop("other", None)
    stands_for = {
        name: Counter(m for _, m in own).most_common(1)[0] for name, own in themes.items()
    }
    complained_of = {m for m, s in zip(modules, sentiments, strict=True) if s == "negative"}
    assert {module for module, _ in stands_for.values()} == complained_of - {"other"}
    assert sum(n for _, n in stands_for.values()) >= 0.85 * sum(map(len, themes.values()))
    assert all(any(name in text for text in texts) and len(name.encode()) > 10 for name in themes)


def test_one_comment_praises_one_thing_and_complains_of_another():
    texts = ["Delivery was fast, but my payment failed twice. And I cannot log in any more."]
    result = run(comments_file([*texts, *(t for t, _, _ in labelled("en"))]), modules=MODULES)
    points = {tuple(p.values())[1:4] for p in result.rows("points.csv") if p["row"] == "1"}
    assert points == {
        ("delivery", "positive", "Delivery was fast"),
        ("payment", "negative", "my payment failed twice."),
        ("login", "negative", "And I cannot log in any more."),
    }


def test_a_complaint_at_the_end_of_a_very_long_comment_is_found():
    text = "We had a lovely time and the delivery was quick. " * 200 + "My payment was declined."
    points = run(comments_file([text]), modules=MODULES).rows("points.csv")
    assert [p["module"] for p in points if p["sentiment"] == "negative"] == ["payment"]


def test_comments_past_the_sample_are_read_like_those_in_it(monkeypatch):
    monkeypatch.setattr(labeller, "_SAMPLE_BYTES", 2000)
    monkeypatch.setattr(labeller, "_BATCH_BYTES", 400)
    texts, modules, sentiments = zip(*labelled("en"), strict=True)
    result = run(comments_file(texts), modules=MODULES)
    assert share_right(result.column("module"), modules) >= 0.9
    assert share_right(result.column("sentiment"), sentiments) >= 0.9


@pytest.mark.parametrize("given", ["examples", "corrections"])
def test_a_corrected_theme_leaves_the_other_rows_as_they_were(given):
    path = comments_file(text for text, _, _ in labelled("en"))
    before = run(path).column("module")
    fixed = write("fixed.csv", [("text", "module"), (labelled("en")[0][0], before[6])])
    result = run(path, **{given: fixed})
    assert before[0] != before[6]
    assert result.column("module") == [before[6], *before[1:]]
    assert "Accuracy was not measured" in result.files["report.md"]


def test_a_comment_that_fits_no_module_is_other():
    texts = [*(text for text, _, _ in labelled("en")), "The soup needs more garlic."]
    assert run(comments_file(texts), modules=MODULES).column("module")[-1] == "other"


def test_many_comments_alike_do_not_make_each_other_surely_other():
    subjects = {
        "The wifi kept dropping": "wifi",
        "The internet was too slow for a video call": "wifi",
        "The bathroom was dirty": "cleanliness",
        "We found stains on the sheets": "cleanliness",
        "Breakfast was cold": "breakfast",
    }
    wanted = {
        f"{subject} {when}. Booking {number}.": module
        for subject, module in subjects.items()
        for when in ("on Monday", "all weekend", "again", "during my stay")
        for number in range(5)
    }
    rows = run(comments_file([*wanted, "Terrible!"]), modules="wifi, cleanliness, breakfast").rows()
    sure = {row["text"]: row["module"] for row in rows if row["needs_review"] == "false"}
    assert sure.pop("Terrible!") == "other"
    assert {text for text, module in wanted.items() if module in text.lower()} <= sure.keys()
    assert sure.items() <= wanted.items()


def test_a_label_column_and_the_order_of_rows_change_nothing():
    texts = [text for text, _, _ in labelled("en")]
    plain = run(comments_file(texts), modules=MODULES)
    rows = [("text", "module", "sentiment"), *((text, "login", "positive") for text in texts[::-1])]
    misled = run(write("labelled.csv", rows), modules=MODULES)
    for column in ("module", "sentiment", "confidence"):
        assert misled.column(column)[::-1] == plain.column(column)


def test_a_long_comment_is_quoted_by_its_sentence_about_the_module():
    point = "Then my card payment was declined twice at the checkout."
    text = (
        "I have been coming here since the spring, mostly on weekends with my sister. "
        f"Last Saturday was much like any other day for the two of us.\n{point} "
        "We went home on the bus afterwards and had some tea."
    )
    (row,) = run(comments_file([text]), modules=MODULES).rows()
    assert (row["text"], row["module"], row["quote"]) == (text, "payment", point)


def test_a_corrected_items_file_is_obeyed_and_measured():
    path = comments_file([*(text for text, _, _ in labelled("en")), "=refund my order"])
    rows = run(path, modules=MODULES).rows()
    rows[-1] |= {"module": "Team Zebra", "sentiment": "positive"}
    result = run(path, examples=write("items.csv", [rows[0], *(row.values() for row in rows)]))
    assert result.column("module") == [row["module"] for row in rows]
    assert result.column("sentiment")[-1] == "positive"
    trials = result.rows("accuracy.csv")
    # The one example of its module cannot be right while it is held out.
    assert [t["right"] for t in trials if t["expected"] == "Team Zebra"] == ["false"]
    right = sum(trial["right"] == "true" for trial in trials) / len(rows)
    assert f"the module was right for {right:.1%}" in result.files["report.md"]


def test_the_settings_name_a_folder_to_read_the_model_from():
    ctx = context(extract_feedback, feedback={"model_folders": model_folder(ENGLISH, print)})
    extraction = extract_feedback(collect(comments_file(["I cannot log in"]), modules=MODULES), ctx)
    assert extraction.read_items()[0].points[0].module == "login"
    with pytest.raises(InputError, match="cannot read the language"):
        extract_feedback(collect(comments_file(text for text, _, _ in labelled("zh"))), ctx)


@pytest.mark.timeout(600)
def test_accuracy_on_real_banking_queries(real_data):
    folder = real_data / "feedback" / "b1_banking77"
    rows = rows_of((folder / "comments.csv").read_text(encoding="utf-8"))
    path, wanted = comments_file(row["text"] for row in rows), [row["category"] for row in rows]
    named = run(path, modules=folder / "modules.txt").column("module")
    assert share_right(named, wanted) >= 0.66
    wrong = [row for row, label in enumerate(wanted) if named[row] != label][:14]
    fixed = write("fixed.csv", [("text", "module"), *((rows[n]["text"], wanted[n]) for n in wrong)])
    corrected = run(path, modules=folder / "modules.txt", examples=fixed)
    pairs = zip(named, corrected.column("module"), wanted, strict=True)
    assert sum(before == label != after for before, after, label in pairs) <= 3
    assert "accuracy.csv" not in corrected.files
    taught = run(path, modules=folder / "modules.txt", examples=folder / "examples.csv")
    assert share_right(taught.column("module"), wanted) >= 0.81
    pairs = zip(taught.rows(), wanted, strict=True)
    sure = [row["module"] == label for row, label in pairs if row["needs_review"] == "false"]
    assert sum(sure) / len(sure) >= 0.9
    assert len(taught.rows("review.csv")) == len(rows) - len(sure) < len(rows) / 4


def test_sentiment_on_real_reviews(real_data):
    file = real_data / "feedback" / "b2_phone_sentiment" / "comments.csv"
    rows = rows_of(file.read_text(encoding="utf-8"))
    result = run(comments_file(row["text"] for row in rows))
    assert share_right(result.column("sentiment"), [row["sentiment"] for row in rows]) >= 0.86


def test_themes_on_real_chinese_reviews(real_data):
    folder = real_data / "feedback" / "b4_cosmetics_aspects_zh"
    score = runpy.run_path(str(folder.with_name("score.py")))
    result = run(folder / "comments.csv", "zh")
    assert result.report.summary.startswith("建议优先解决涉及假货")
    scores = score["score"](result.rows("points.csv"), score["read"](folder / "truth.csv"))
    assert scores["placed"] >= 0.45 and scores["top3"] >= 2 and scores["complaint_f1"] >= 0.77
