import pytest
from hypothesis import given
from hypothesis import strategies as st

from agency_teams.feedback.extraction.clauses import clauses_of, length


@pytest.mark.parametrize(
    ("comment", "clauses"),
    [
        ("Great view, but the bed was hard.", ["Great view", "the bed was hard."]),
        (
            "Dr. Lee was kind.It cost $4.50; too much",
            ["Dr. Lee was kind.", "It cost $4.50", "too much"],
        ),
        ("I like it though.", ["I like it though."]),
        ("物流很快，不过包装破了 客服不理人", ["物流很快", "包装破了", "客服不理人"]),
        ("👍", ["👍"]),
    ],
)
def test_a_comment_is_cut_where_its_subject_or_tone_may_change(comment, clauses):
    assert clauses_of(comment) == clauses


@given(
    st.lists(
        st.sampled_from(["room", "好", ", ", ". ", " ", "\n", "，", "!", "x" * 90]), max_size=400
    )
)
def test_clauses_are_verbatim_short_and_lose_no_word(parts):
    clauses = clauses_of(comment := "".join(parts))
    assert all(clause and clause in comment and length(clause) <= 60 for clause in clauses)
    for word in ("room", "好"):
        assert sum(clause.count(word) for clause in clauses) == comment.count(word)
