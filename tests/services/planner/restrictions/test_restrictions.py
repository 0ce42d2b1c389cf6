"""Words that restrict an effect become its `when`, or refuse the goal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency._client.plan_files import plan_to_mapping
from agency.errors import Refused
from agency_services.planner.matching.word_planner import plan_goal
from tests.services.planner import helpdesk, teams
from tests.services.planner.conftest import database, planner_of

INDEX = planner_of(helpdesk, teams).index
BILLING, OTHERS = {"kind": "billing"}, {"kind": {"not": "billing"}}
URGENT, CALM = {"urgent": True}, {"urgent": False}


def conditions(goal):
    """Of each effect, by the first word of its name."""
    tasks = plan_to_mapping(plan_goal(goal, INDEX))["tasks"]
    return {
        task["id"].partition("_")[0]: {
            s.rpartition(".")[2]: c for s, c in task.get("when", {}).items()
        }
        for task in tasks
        if INDEX.named[task["capability"]].has_effects
    }


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Fetch the open tickets and file a bug for each", {"file": {}}),
        ("Please file bugs for all the open tickets, thanks", {"file": {}}),
        ("Fetch the open tickets and close them", {"close": {}}),
        ("delete the backups", {"delete": {}}),
        ("Fetch the open tickets, and file a bug only for urgent tickets", {"file": URGENT}),
        ("Fetch the urgent tickets and file a bug for each", {"file": URGENT}),
        ("Fetch the tickets. If a ticket is urgent, file a bug", {"file": URGENT}),
        ("File a bug for each ticket if urgent", {"file": URGENT}),
        ("File a bug for each ticket, but only the urgent ones", {"file": URGENT}),
        ("File a bug for each ticket. Urgent ones only.", {"file": URGENT}),
        ("file a bug for the tickets marked as urgent", {"file": URGENT}),
        ("file a bug for each ticket unless it is urgent", {"file": CALM}),
        ("file a bug for tickets that are not urgent", {"file": CALM}),
        ("File a bug for each ticket, except the billing ones", {"file": OTHERS}),
        ("File bugs for all tickets but the billing ones", {"file": OTHERS}),
        ("File a bug for every ticket. Skip the billing ones.", {"file": OTHERS}),
        ("File a bug for every ticket, ignoring billing tickets", {"file": OTHERS}),
        ("Except for billing tickets, file a bug for each ticket", {"file": OTHERS}),
        ("file a bug for the bug tickets", {"file": {"kind": "bug"}}),
        ("file a bug for the angry tickets", {"file": {"judge_tone": "angry"}}),
        ("refund the tickets over $99.50", {"refund": {"amount": {"gt": 99.5}}}),
        ("refund the tickets older than 30 days", {"refund": {"age_days": {"gt": 30}}}),
        ("refund the tickets, but don't refund the urgent ones", {"refund": CALM}),
        ("refund the urgent tickets, not the others", {"refund": URGENT}),
        (
            "refund non-urgent tickets with an amount of at least 1,000",
            {"refund": CALM | {"amount": {"ge": 1000}}},
        ),
        (
            "refund the billing and shipping tickets of $100 or less",
            {"refund": {"kind": {"in": ["billing", "shipping"]}, "amount": {"le": 100}}},
        ),
        (
            "refund every ticket except the urgent ones and the shipping ones",
            {"refund": CALM | {"kind": {"not": "shipping"}}},
        ),
        ("Don't refund urgent tickets, refund the rest", {"refund": CALM}),
        ("Refund everything except billing", {"refund": OTHERS}),
        ("refund the tickets under -5 dollars", {"refund": {"amount": {"lt": -5}}}),
        ("refund tickets that are not urgent and not billing", {"refund": CALM | OTHERS}),
        ("refund tickets that are neither urgent nor billing", {"refund": CALM | OTHERS}),
        ("For urgent tickets, file a bug. For the rest, refund.", {"file": URGENT, "refund": CALM}),
        ("紧急的工单提交缺陷，其他的退款", {"file": URGENT, "refund": CALM}),
        ("File a bug for the urgent tickets and refund them", {"file": URGENT, "refund": URGENT}),
        ("only urgent ones: file a bug and refund", {"file": URGENT, "refund": URGENT}),
        ("给紧急的工单提交缺陷并退款", {"file": URGENT, "refund": URGENT}),
        ("File a bug for urgent tickets and refund every ticket", {"file": URGENT, "refund": {}}),
        ("grab the urgent tickets and refund every one of them", {"refund": URGENT}),
        ("获取未处理的工单并提交缺陷，不要退款", {"file": {}}),
        ("assign the urgent tickets to Ana", {"assign": URGENT}),
        (
            "refund the billing tickets and file the rest as bugs",
            {"refund": BILLING, "file": OTHERS},
        ),
        (
            "Fetch the open tickets, refund the billing ones and file the others as bugs",
            {"refund": BILLING, "file": OTHERS},
        ),
        (
            "if it's a billing ticket refund it, otherwise file a bug",
            {"refund": BILLING, "file": OTHERS},
        ),
        (
            "Refund the billing tickets and file the rest as bugs. Skip the urgent ones.",
            {"refund": BILLING | CALM, "file": OTHERS | CALM},
        ),
        (
            "refund the billing tickets, assign the urgent ones to Ana and file the rest as bugs",
            {"refund": BILLING, "assign": URGENT, "file": OTHERS | CALM},
        ),
        (
            "Count the alarms, and if there are more than 5, restart the server",
            {"restart": {"count_alarms": {"gt": 5}}},
        ),
        ("获取未处理的工单，为每个工单提交缺陷", {"file": {}}),
        ("获取未处理的工单，只给紧急的工单提交缺陷", {"file": URGENT}),
        ("给账单类工单退款，其余的提交为缺陷", {"refund": BILLING, "file": OTHERS}),
        ("除了紧急的工单，都提交缺陷", {"file": CALM}),
        ("给不紧急的工单退款", {"refund": CALM}),
        ("给工单退款，紧急的除外", {"refund": CALM}),
        ("给工单退款，紧急的不要退款", {"refund": CALM}),
        ("如果工单紧急，就提交缺陷", {"file": URGENT}),
        ("给金额超过100元的工单退款", {"refund": {"amount": {"gt": 100}}}),
        ("给100元以下的工单退款", {"refund": {"amount": {"le": 100}}}),
    ],
)
def test_a_restriction_becomes_a_condition(goal, expected):
    assert conditions(goal) == expected


@pytest.mark.parametrize(
    "goal",
    [
        "file a bug only for important tickets",
        "file a bug for the new tickets",
        "file a bug for the first three tickets",
        "file a bug for some of the tickets",
        "file a bug for yesterday's tickets",
        "file a bug for the tickets from Acme",
        "file a bug for the tickets that mention a crash",
        "file a bug for each ticket if it looks serious",
        "File a bug for each ticket. Ignore spam.",
        "File a bug for each ticket. The billing ones are handled already.",
        "Fetch the oldest tickets and file a bug for each",
        "refund the urgent or billing tickets",
        "refund the urgent tickets and the billing ones",
        "refund all tickets except urgent billing ones",
        "refund the tickets over 100",
        "refund the tickets over 10%",
        "refund the tickets, but don't refund the big ones",
        "refund ticket 12",
        "Fetch the tickets, refund them, no bugs",
        "get the tickets from Acme and refund them",
        "Fetch the tickets, then refund and file a bug for the urgent ones",
        "File a bug for the urgent tickets and refund the tickets",
        "refund the tickets, urgent or not",
        "refund the tickets except urgent ones that are not billing",
        "assign the urgent tickets to Ana and the rest to Bo",
        "summarise the urgent tickets",
        pytest.param("refund the tickets " + "over $5 " * 2000, id="long"),
        "refund the urgent billing tickets and file the rest as bugs",
        "file the rest as bugs",
        "close the urgent tickets",
        "delete the old backups",
        "delete the backups from May",
        "delete the backups older than 30 days",
        "delete the backups, except the latest",
        "restart the server when it is idle",
        "restart the server if urgent",
        "只给重要的工单提交缺陷",
        "给昨天的工单退款",
        "给前三个工单退款",
        "给工单退款，大客户的除外",
    ],
)
def test_a_restriction_that_no_condition_can_say_is_refused(goal):
    with pytest.raises(Refused, match="No agent can d"):
        conditions(goal)


def test_the_refusal_says_what_the_items_can_be_chosen_by():
    with pytest.raises(
        Refused, match=r'"file a bug for big tickets", so file_bug .* kind \("billing'
    ):
        conditions("file a bug for big tickets")


@pytest.mark.parametrize(
    "goal",
    [
        "Analyse sales and archive it only when revenue fell",
        "Analyse sales and archive it provided that revenue fell",
        "Analyse sales and send it to Ana tomorrow",
        "Analyse sales and send it to Ana once Bo has signed off",
        "Did orders drop? If not, archive it",
        "Check orders, and if they fell by more than 20%, archive it",
        "分析销售，明天再发给张三",
    ],
)
def test_a_report_does_not_go_out_against_the_goal_s_words(plan, goal):
    with pytest.raises(Refused, match="No agent can d"):
        plan(goal, *[database()] * ("orders" in goal))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(["file a bug for the {}tickets{}", "Fetch the {}tickets{} and refund them"]),
    st.sampled_from(["", "urgent ", "old ", "two ", "top ", "VIP ", "billing ", "short ", "last "]),
    st.sampled_from(["", " over $5", " from Bo", " of today", " with a photo", " that are angry"]),
)
def test_no_word_that_is_added_to_the_items_leaves_the_effect_on_all(goal, before, after):
    try:
        (found,) = conditions(goal.format(before, after)).values()
    except Refused:
        assert before or after
    else:
        assert len(found) == bool(before) + bool(after)


@pytest.mark.parametrize(
    ("goal", "done"),
    [
        ("Fetch the open tickets, and file a bug only for urgent tickets", [("bug", 1)]),
        (
            "refund the billing tickets and file the rest as bugs",
            [("bug", 1), ("bug", 2), ("refund", 0), ("refund", 3)],
        ),
        ("refund the angry billing tickets", [("refund", 3)]),
    ],
)
async def test_only_the_chosen_items_are_acted_on(host, goal, done):
    helpdesk.done.clear()
    run = await (await host(helpdesk)).run(goal)
    assert (run.state, sorted(helpdesk.done)) == ("done", done)
