from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency import InputError
from agency_kit.metrics import Engine
from agency_kit.questions import Explainer, Job, NotReadError, Reader, read_goal
from tests.kit.dataset.totals import described, sqlite, write
from tests.kit.questions import samples


def cases():
    """readings.txt: `@sample`, then `question => reading`, or `=> ! part of the refusal`."""
    for line in Path(__file__).with_name("readings.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@"):
            sample = line[1:]
        elif line and not line.startswith("#"):
            question, wanted = line.split(" => ")
            turns = [*turns, question[1:]] if question.startswith("+") else [question]  # noqa: F821
            yield pytest.param(sample, turns, wanted, id=question)


CASES = list(cases())


@pytest.mark.parametrize(("sample", "turns", "wanted"), CASES)
def test_a_question_is_read_as(readers, sample, turns, wanted):
    reader, query = readers[sample], None
    try:
        for turn in turns:
            reading = reader.read(turn, query)
            query = reading.query
    except NotReadError as error:
        assert wanted.startswith("! ") and wanted[2:] in str(error)
        return
    assert Explainer(reader.dataset, "en").sentence(query) == wanted
    letters = "".join(filter(str.isalnum, "".join(word.text for word in reading.words)))
    assert letters == "".join(filter(str.isalnum, reading.text))


def figure(reader, question):
    with Engine(reader.dataset) as engine:
        (row,) = engine.run(reader.read(question).query).rows
    return float(row.figures[-1])


def test_figures_equal_a_plain_computation(readers):
    shop, rows = readers["shop"], samples.rows_of("shop")
    cancelled = {order["order_id"] for order in rows["orders"] if order["status"] == "Cancelled"}
    totals = {}
    for line in (line for line in rows["lines"] if line["order_id"] not in cancelled):
        totals[line["order_id"]] = totals.get(line["order_id"], 0) + line["amount"]
    assert figure(shop, "How many orders were cancelled?") == len(cancelled)
    assert figure(shop, "cancellation rate") == pytest.approx(len(cancelled) / 3)
    assert figure(shop, "how many orders were over $500") == sum(t > 500 for t in totals.values())
    mean = sum(totals.values()) / len(totals)
    assert figure(shop, "average revenue per order") == pytest.approx(mean)
    assert figure(shop, "how many customers do we have") == 40


ANSWERED = [
    (case.values[0], case.values[1][0])
    for case in CASES
    if len(case.values[1]) == 1 and not case.values[2].startswith("!") and "." not in case.id
]
ANYWHERE = ["wholesale", "new", "net", "overseas", "premium", "unpaid", "repeat", "批发", "会员"]
RESTRICTIONS = {
    "shop": [
        "Austria",
        "in Austria",
        "excluding Pending",
        "Binder",
        "in February 2023",
        "on Fridays",
    ],
    "staff": ["Male", "not Male", "in 2021", "terminated", "with a rating of 2"],
    "tickets": ["在线", "除了在线", "处理中", "2024年5月", "周五"],
}


@settings(max_examples=200)
@given(data=st.data())
def test_a_word_that_restricts_changes_the_query_or_declines_it(readers, data):
    sample, question = data.draw(st.sampled_from(ANSWERED))
    added = data.draw(st.sampled_from(ANYWHERE + RESTRICTIONS[sample]))
    reader = readers[sample]
    tokens = reader.tokenize(question)
    places = sorted({token.start for token in tokens.cuts[0].tokens} | {len(tokens.text)})
    at = data.draw(st.sampled_from(places))
    before = reader.read(question).query
    try:
        after = reader.read(f"{tokens.text[:at]} {added} {tokens.text[at:]}").query
    except InputError:
        return
    assert after != before


@pytest.mark.parametrize(
    ("goal", "questions"),
    [
        ("Revenue by region? Top 3 products by profit?", 2),
        ("What's total revenue, and which region has the most orders?", 2),
        ("各地区的销售额是多少？哪个产品利润最高？", 2),
        ("Which region has the lowest cancellation rate? What is the cancellation rate?", 2),
        ("What are revenue and the number of orders by region?", 1),
        ("What is revenue by region? Only 2024 please.", 1),
        ("Profit fell in 2024. Which regions dropped the most?", 1),
    ],
)
def test_a_goal_is_parted_into_its_questions(readers, goal, questions):
    assert len(readers["shop"].questions(goal)) == questions


def test_a_team_gets_its_tags_and_the_rest_as_a_query(datasets):
    job = Job.of({"report": ["[sales] report"], "why": ["why"], "fall": ["(fall|fell)"]})

    def read(goal):
        return read_goal(goal, datasets["shop"], as_of=samples.TODAY, job=job)

    reading = read("Write a report on profit, not revenue, West only")
    assert (reading.query.metrics, reading.tags) == (("profit",), {"report"})
    assert [test.values for test in reading.query.filters] == [("West",)]
    reading = read("Why did Germany fall in Q3?")
    assert (reading.tags, reading.period, reading.named_metrics) == ({"why", "fall"}, "Q3", False)
    with pytest.raises(InputError, match="Midlands"):
        read("Write a sales report for the Midlands")


def test_a_teams_time_step_that_is_also_a_member_is_never_a_silent_filter(datasets):
    job = Job.of({"why": ["why"], "month": ["monthly"], "fall": ["fall"]})
    with pytest.raises(InputError, match=r"more than one way.*Item is Monthly"):
        read_goal("Why did monthly on hand fall?", datasets["stock"], as_of=samples.TODAY, job=job)


def test_a_person_chooses_among_readings_and_can_name_something_else(datasets):
    answers = ["Something else", "Technology", "Sales where Category is Technology, in 2023-03"]
    with Reader.open(datasets["shop"], as_of=samples.TODAY) as reader:
        reading = reader.read("Tech revenue in March", ask=lambda *_: answers.pop(0))
    assert str(reading.query.period.start) == "2023-03-01" and not answers
    assert reading.dataset.given.dimensions["category"].values == {"Technology": ["Tech"]}


def test_a_question_past_the_limit_is_refused(readers):
    with pytest.raises(InputError, match="Shorten it"):
        readers["shop"].read("revenue by region " * 100)


def answer(dataset, question):
    query = read_goal(question, dataset, as_of=samples.TODAY).query
    with Engine(dataset) as engine:
        return {row.labels: float(row.figures[-1]) for row in engine.run(query).rows}


def test_a_rate_is_of_each_groups_own_rows_however_it_is_ranked():
    sizes = {"East": (40, 8), "West": (10, 5), "South": (10, 0)}
    rows = [
        (f"{region}{n}", region, "Cancelled" if n < cancelled else "Completed", 7 + n)
        for region, (orders, cancelled) in sizes.items()
        for n in range(orders)
    ]
    dataset = described(write(["order_id", "region", "status", "amount"], rows))
    rates = {("West",): 50, ("East",): 20, ("South",): 0}
    assert answer(dataset, "cancellation rate by region") == rates
    assert answer(dataset, "Which region has the highest cancellation rate?") == {("West",): 50}
    assert answer(dataset, "Which region has the lowest cancellation rate?") == {("South",): 0}


AIRPORTS = [("LHR", "London"), ("LGW", "London"), ("CDG", "Paris"), ("MAD", "Madrid")]
FLIGHTS = [(f"F{n}", AIRPORTS[n % 4][0], AIRPORTS[n % 3][0], 90 + n) for n in range(60)]


@pytest.mark.parametrize("declared", [False, True])
def test_of_two_keys_to_one_table_none_is_taken_unasked(declared):
    refers = " REFERENCES airports (code)" * declared
    flights = f"flights (flight_id TEXT, origin TEXT{refers}, destination TEXT{refers}, revenue)"
    tables = {"airports (code TEXT PRIMARY KEY, city TEXT)": AIRPORTS, flights: FLIGHTS}
    given = "tables: {flights: {source: 'shop.db#flights', joins: {airports: origin}}, "
    dataset = described(sqlite(tables), given=given + "airports: {source: 'shop.db#airports'}}")
    for question in "flights by city", "How many flights went to Paris?":
        with pytest.raises(NotReadError, match="Both origin and destination lead to city"):
            answer(dataset, question)
    assert answer(dataset, "flights by origin city")["Paris",] == 15
    assert answer(dataset, "How many flights to CDG?") == {(): 20}
    assert answer(dataset, "How many flights from CDG to LHR?") == {(): 5}


def test_a_key_of_two_columns_joins_and_neither_alone_tells_a_thing():
    courses = [
        (school, number, "Art" if (number + len(school)) % 2 else "Math")
        for school in ("North", "East")
        for number in range(101, 109)
    ]
    rows = [(f"E{n}", *courses[n % 15][:2], 100 + n) for n in range(90)]
    dataset = described(
        write(["enrolment_id", "school", "course_no", "fee"], rows, "enrolments.csv"),
        write(["school", "course_no", "subject"], courses, "courses.csv"),
    )
    art = sum(courses[n % 15][2] == "Art" for n in range(90))
    assert answer(dataset, "How many enrolments in Art?") == {(): art}
    assert answer(dataset, "How many courses are there?") == {(): 16}
    with pytest.raises(NotReadError, match="no name or key to list them by"):
        answer(dataset, "fee by course")
