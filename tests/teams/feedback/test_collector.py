from pathlib import Path

import pytest
import xlsxwriter

from agency import InputError
from agency_teams.feedback import collector
from agency_teams.feedback.columns import cells
from agency_teams.feedback.records import unpack
from tests.teams.feedback.team import Asked, collect, comments_file, write

TEXTS = ["Slow, and it crashes a lot.", 'The "new" look is fine', "Slow, and it crashes a lot."]


def texts_of(path, **given):
    comments = collect(path, **given)
    return cells(comments.collected, comments.column)


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name).absolute()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("heading", ["", "Comment\r\n"])
def test_a_text_file_gives_one_comment_a_line(encoding, heading):
    assert (
        texts_of(saved("notes.txt", heading + "\r\n".join(TEXTS) + "\r\n\r\n", encoding)) == TEXTS
    )


def test_a_csv_with_no_header_loses_no_comment():
    assert texts_of(write("c.csv", ([text] for text in TEXTS))) == TEXTS


def test_a_table_with_no_header_is_refused():
    with pytest.raises(InputError, match="where its header should be"):
        collect(write("c.csv", ([text, "web"] for text in TEXTS)))


def test_blank_comments_keep_their_place():
    wanted = [TEXTS[0], "", TEXTS[1]]
    assert texts_of(saved("c.txt", "\n".join(wanted))) == wanted
    assert texts_of(comments_file(wanted)) == wanted
    assert texts_of(write("ids.csv", [("id", "text"), *enumerate(wanted)])) == wanted


@pytest.mark.parametrize(("name", "delimiter"), [("c.csv", ";"), ("c.txt", "\t")])
@pytest.mark.parametrize("heading", ["Review Text", "评论内容", "What could we do better?"])
def test_the_text_column_is_found(name, delimiter, heading):
    rows = [(f"R{i}", "Ann Lee", text, "4") for i, text in enumerate(TEXTS)]
    path = write(name, [("review_id", "Name", heading, "Stars"), *rows], delimiter=delimiter)
    assert texts_of(path) == TEXTS


def test_a_workbook_with_a_title_is_read():
    with xlsxwriter.Workbook("c.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Export")
        for row, values in enumerate([("No", "Feedback"), *enumerate(TEXTS)], 2):
            sheet.write_row(row, 0, values)
    assert texts_of(Path("c.xlsx")) == TEXTS


def test_two_columns_of_prose_are_asked_about():
    path = write("c.csv", [("Liked", "Disliked"), *(("The staff were kind", t) for t in TEXTS)])
    with pytest.raises(Asked) as asked:
        collect(path)
    assert (asked.value.args[0], asked.value.args[2]) == ("text", ["Liked", "Disliked"])
    assert texts_of(path, text="disliked") == TEXTS


def test_a_table_of_numbers_is_refused():
    with pytest.raises(InputError, match="no column of text"):
        collect(write("c.csv", [("day", "amount"), ("2024-01-01", 3), ("2024-01-02", 4)]))


def test_too_many_comments_are_refused(monkeypatch):
    monkeypatch.setattr(collector, "MOST_COMMENTS", 2)
    with pytest.raises(InputError, match="3 comments, and the limit is 2"):
        collect(comments_file(TEXTS))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.txt", "\ufeffLogin\r\n\r\n Card payment \r\nlogin\r\nOther\r\n"),
        ("m.txt", "Modules:\n- Login\n- Card payment\n"),
        ("m.txt", "1. Login\n2. Card payment"),
        ("m.txt", "Login、Card payment"),
        ("m.csv", "Login\nCard payment\n"),
        ("m.csv", "Login,Card payment\n"),
        ("m.csv", "id,Module\n1,Login\n2,Card payment\n"),
        (None, "Login, Card payment"),
    ],
)
def test_modules_are_read_as_people_type_them(name, text):
    modules = saved(name, text) if name else text
    assert collect(comments_file(TEXTS), modules=modules).modules == ["Login", "Card payment"]


def test_examples_take_the_spelling_of_the_module_list_and_add_to_it():
    rows = [("Label", "Text"), ("card_payment", "It was declined"), ("Search", "I find nothing")]
    examples = write("e.csv", [*rows, ("其他", "Have a nice day"), ("", "This has no label")])
    comments = collect(comments_file(TEXTS), modules="Card payment, Login", examples=examples)
    assert comments.modules == ["Card payment", "Login", "Search"]
    assert [row[1] for row in unpack(comments.examples)] == ["Card payment", "Search", "other"]


def test_examples_of_sentiment_make_no_modules():
    examples = write(
        "e.csv", [("text", "label"), ("It is so good", "Positive"), ("It is bad", "neg")]
    )
    comments = collect(comments_file(TEXTS), examples=examples)
    assert comments.modules == []
    assert [row[2] for row in unpack(comments.examples)] == ["positive", "negative"]


def test_examples_without_labels_are_refused():
    with pytest.raises(InputError, match="no column of labels"):
        collect(comments_file(TEXTS), examples=write("e.csv", [["text"], [TEXTS[1]]]))


@pytest.mark.parametrize(
    ("heading", "other", "cell"),
    [
        ("Anything else?", "How was it?", "Neither good nor bad"),
        ("What went wrong?", "Response", "Thanks, please write to our support team."),
        ("Why that score?", "Developer Reply", "Thanks for the review, user {}."),
        ("Satisfaction Comment", "Subject", "Question about my order {}"),
    ],
)
def test_fixed_answers_and_the_business_replies_are_not_the_comments(heading, other, cell):
    texts = [f"It crashes on page {n}" for n in range(12)]
    rows = [(cell.format(n), text) for n, text in enumerate(texts)]
    assert texts_of(write("c.csv", [(other, heading), *rows])) == texts


def test_short_comments_under_their_heading_beat_longer_names():
    texts = [f"slow {word}" for word in "abcdefghijkl"]
    rows = [(f"Acme Wireless Headphones Mark {n}", text) for n, text in enumerate(texts)]
    assert texts_of(write("c.csv", [("Product", "Review"), *rows])) == texts
