import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.teams.research.scoring import HALVES, cross_check, score


def verdict(*texts):
    return cross_check(*texts)[0].verdict


@pytest.mark.parametrize(("half", "least"), [("tuning", 47), ("held-out", 37)])
def test_no_labelled_claim_gets_a_false_verdict_and_most_get_their_own(half, least):
    counts, _ = score(HALVES[half])
    assert not [pair for pair in counts if pair[1] not in (pair[0], "single-source")]
    assert counts["supported", "supported"] + counts["contradicted", "contradicted"] >= least


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *[(same, "supported") for same in ("$1,200,000", "USD 1.2m", "$1,234,567", "$1 200 000")],
        *[(same, "supported") for same in ("120万美元", "1,2 million dollars", "$1,200k")],
        *[(other, "contradicted") for other in ("$1.3 million", "$950,000", "over $2 million")],
        *[(unclear, "single-source") for unclear in ("€1.5 million", "$1.29 million", "$1,200")],
        *[(unclear, "single-source") for unclear in ("about $1.3 million", "$1–2 million")],
    ],
)
def test_a_figure_is_compared_by_its_value_and_precision(written, expected):
    first, second = (
        "Acme's revenue was $1.2 million in 2023.",
        f"In 2023 Acme had sales of {written}.",
    )
    assert verdict(first, second) == expected


@given(st.integers(1_000_000, 999_000_000))
def test_a_rounded_figure_supports_the_exact_one(value):
    rounded = f"Acme had revenue of ${value / 1e6:.1f} million in 2023."
    assert verdict(f"In 2023, Acme's revenue was ${value:,}.", rounded) == "supported"


REPORT = "".join(f"Acme's revenue was ${n}.5 million in 20{n}. " for n in range(10, 20))


def test_a_copy_is_no_second_source_and_its_claims_are_listed_once():
    findings = cross_check(REPORT, "# Reprint\n\n" + REPORT)
    assert [finding.verdict for finding in findings] == ["single-source"] * 10


def test_a_changed_figure_in_a_copy_is_a_contradiction():
    findings = cross_check(REPORT, REPORT.replace("$14.5", "$41.5"))
    assert [f.claim.figure for f in findings if f.verdict != "single-source"] == ["$14.5 million"]


def test_two_copies_count_as_one_supporter():
    finding = cross_check("In 2012, Acme had sales of $12,500,000.", REPORT, REPORT)[0]
    assert [quote.source for quote in finding.supporting] == ["1.md"]


def test_a_source_with_several_values_for_one_thing_contradicts_nothing():
    listed = "Acme sold 310 boats in 2023. Acme sold 480 boats in 2023."
    findings = cross_check("In 2023 Acme sold 790 boats.", listed)
    assert [finding.verdict for finding in findings] == ["single-source"] * 3


def test_a_claim_is_not_called_supported_while_its_supporter_is_disputed():
    [finding] = cross_check(
        "Acme proudly sold 1,240 boats in 2023.",
        "Acme sold 1,240 boats in 2023.",
        "Acme sold 1,100 boats in 2023.",
    )
    assert (finding.verdict, finding.contradicting[0].figure) == ("contradicted", "1,100")


@pytest.mark.parametrize(
    "pair",
    [
        ("Output was 5.25 MW at the north plant.", "Output was 5.25 MW at the south plant."),
        ("Acme's IT costs were $4 million in 2023.", "Acme's costs were $9 million in 2023."),
        ("Acme bought 40 trucks in 2023.", "Acme bought 15 trucks in 2023 and later 25 more."),
    ],
)
def test_figures_of_slightly_different_things_are_not_compared(pair):
    assert {finding.verdict for finding in cross_check(*pair)} == {"single-source"}


@pytest.mark.parametrize(
    ("sentence", "one", "another"),
    [
        ("The iPhone {} weighs {} grams.", 15, 14),
        ("Windows {} costs ${}.", 11, 10),
        ("The {}-year bond yield was {}% in 2023.", 10, 2),
        ("The top {} customers accounted for {}% of revenue in 2023.", 10, 5),
        ("After {} weeks, {}% of patients had recovered.", 12, 24),
        ("Households earning over ${},000 made up {}% of buyers.", 100, 200),
        ("地铁{}号线全长{}公里。", 2, 5),
        ("{}岁以上人口占比为{}%。", 60, 65),
    ],
)
def test_a_number_that_names_the_subject_is_not_a_figure_in_dispute(sentence, one, another):
    def verdicts(which, figure):
        return {
            f.verdict for f in cross_check(sentence.format(one, 23), sentence.format(which, figure))
        }

    assert verdicts(another, 31) == verdicts(another, 23) == {"single-source"}
    assert "contradicted" in verdicts(one, 31)


@pytest.mark.parametrize(
    "sentence",
    [
        "Acme employs {}00 people in 42 stores.",
        "Acme's sales were {}0,000 cars up 12% in 2023.",
        "2023年星河汽车销量为{}万辆同比增长12%。",
    ],
)
def test_a_figure_ahead_of_another_can_still_be_contradicted(sentence):
    found = cross_check(sentence.format(30), sentence.format(38))
    assert "contradicted" in {finding.verdict for finding in found}


@pytest.mark.parametrize(
    ("caption", "row", "said", "expected"),
    [
        ("(in millions of dollars)", "Revenue | 48.2", "revenue was $48.2 million", "supported"),
        ("(In thousands)", "Revenue | $41,200", "revenue was $48.2 million", "contradicted"),
        ("单位：万美元", "Revenue | 4,820", "revenue was $48.2 million", "supported"),
        ("(In thousands)", "Profit per share | $1.25", "profit per share was $1.25", "supported"),
    ],
)
def test_a_line_above_a_table_gives_its_unit(caption, row, said, expected):
    table = f"# Acme\n\n{caption}\n\n| Item | 2023 |\n|---|---|\n| {row} |"
    assert verdict(table, f"Acme's {said} in 2023.") == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (
            "The mast stands 312 metres above the plain.",
            "Its total height is 309 m, the owners say of the mast.",
            "contradicted",
        ),
        (
            "The bridge has a main span of 1,991 m.",
            "Its central section stretches for 6,532 feet.",
            "supported",
        ),
        ("The lake reached 25°C in 2023.", "The lake reached 77°F in 2023.", "supported"),
        (
            "The plant produced 1.4 TWh in 2023.",
            "The plant produced 1,400 GWh in 2023.",
            "supported",
        ),
        ("《山海》票房为12.45亿元。", "电影《山海》目前已经拿下12.31亿的票房。", "contradicted"),
        ("《山海》票房为12.45亿元。", "《远行》票房为12.31亿元。", "single-source"),
        (
            "Acme shipped 41,300 phones in Q1 2023.",
            "Phone deliveries by Acme came to 41,900 in Q2 2023.",
            "single-source",
        ),
        (
            "Acme shipped 41,300 phones in 2023.",
            "Phone deliveries by Borg came to 41,900 in 2023.",
            "single-source",
        ),
    ],
)
def test_figures_in_other_words_are_paired_unless_something_tells_them_apart(
    first, second, expected
):
    assert verdict(first, second) == expected


def test_two_answers_to_the_question_conflict_however_far_apart():
    texts = (
        "Roughly 4,000 wild tigers are left in the world, say conservationists.",
        "The latest global census counted 5,574 tigers living in the wild.",
    )
    assert verdict(*texts) == "single-source"
    assert (
        cross_check(*texts, question="How many wild tigers are there?")[0].verdict == "contradicted"
    )


def test_a_number_that_says_which_is_no_figure():
    found = cross_check(
        "In quarter four, the top five brands sold 310 boats.", "前五名都是国产品牌。"
    )
    assert [finding.claim.figure for finding in found] == ["310"]


@pytest.mark.parametrize("staff", ["5,689", "6,593"])
@pytest.mark.parametrize("later", ["Tarvin Ltd had", "Tarvin Ltd makes pumps. It had"])
def test_a_sources_first_firm_is_not_the_subject_of_what_it_says_of_others(later, staff):
    first = "Halden Ltd had 6,593 employees in 2023."
    survey = f"Halden Ltd was founded in 1961.\n\n{later} {staff} employees in 2023."
    assert verdict(first, f"{survey} Tarvin Ltd was founded in 1980.") == "single-source"
