import pytest

from agency import InputError
from agency_kit.embeddings.embedder import ENGLISH
from agency_kit.embeddings.hub import model_folder
from agency_teams.feedback import extract_feedback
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


@pytest.mark.parametrize(
    ("language", "names"),
    [("en", {"login", "payment", "delivery"}), ("zh", {"登录", "支付", "快递", "客服", "价格"})],
)
def test_themes_are_found_and_named_with_no_module_list(language, names):
    result = run(comments_file(text for text, _, _ in labelled(language)))
    assert names <= set(result.column("module"))
    assert len(set(result.column("module"))) <= len(names) + 3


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
    assert extraction.read_items()[0].module == "login"
    with pytest.raises(InputError, match="cannot read the language"):
        extract_feedback(collect(comments_file(text for text, _, _ in labelled("zh"))), ctx)


@pytest.mark.timeout(600)
def test_accuracy_on_real_banking_queries(real_data):
    folder = real_data / "feedback" / "b1_banking77"
    rows = rows_of((folder / "comments.csv").read_text(encoding="utf-8"))
    path, wanted = comments_file(row["text"] for row in rows), [row["category"] for row in rows]
    assert share_right(run(path, modules=folder / "modules.txt").column("module"), wanted) >= 0.66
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
