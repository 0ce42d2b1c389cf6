import re
from pathlib import Path

import pytest

import agency
from agency.testing import FakeModel, run_team
from agency_kit.reports import Dossier, publish
from agency_teams import audit, describe, orders, tools
from agency_teams.audit import audit_report
from tests.kit.tools.fixtures import configure, mailbox  # noqa: F401
from tests.teams.orders.team import AS_OF, DAY, from_the_app, plain, run, shop, sqlite

GOAL = "See whether orders dropped yesterday; if so write up the causes and remedies"
TEAM = [describe, orders, audit]
PARAMS = {"as_of": str(AS_OF)}


def test_an_outage_is_placed_in_its_hours():
    result = run(plain(shop(lambda order: 9 <= order.at.hour <= 16)))
    text = result.files["report.md"]
    assert "concentrated in the hours from 09:00 through 16:00: 0 against" in text
    assert "Hypothesis for the hours from 09:00 through 16:00" in text
    assert "short: compare the error logs" in text
    assert not re.search(r"\d\.\d+ to \d", text)


def test_an_even_drop_blames_no_part():
    summary = run(plain(shop(lambda order: order.at.second % 2))).report.summary
    assert "The drop is broad" in summary
    assert "concentrated" not in summary


def test_columns_that_fill_as_an_order_ages_are_not_blamed():
    rows = [
        (o.id, str(o.at), *(("new", None) if o.at.date() >= DAY else ("sent", o.region)))
        for o in shop(lambda order: order.at.second % 2)
    ]
    result = run(sqlite({"orders (id, created_at, status TEXT, carrier TEXT)": rows}))
    assert "The drop is broad: no part of any breakdown (hour)" in result.report.summary


def test_a_day_that_ends_early_gets_a_notice_and_no_files():
    result = run(plain(shop(lambda order: order.at.hour > 11)), language="zh")
    assert (result.reason, result.files) == ("cut_short", {})
    assert "最后的订单在11:00开始的那个小时" in result.report.summary


def test_a_members_name_stays_text():
    placed, name = shop(from_the_app), "<script>x</script> [a](b) {f1} $usual\n# 7"
    for order in filter(from_the_app, placed):
        order.channel = name
    files = run(plain(placed), where="channel != '</pre><script>'").files
    assert "<script>" not in files["report.html"]
    assert "&lt;script&gt;x&lt;/script&gt; [a](b) {f1} $usual # 7" in files["report.html"]
    assert r"\<script\>x\</script\> \[a\](b) {f1} $usual \# 7" in files["report.md"]


@pytest.mark.parametrize("kind", ["value", "derived", "formula"])
def test_the_auditor_rejects_a_wrong_figure(kind):
    report = run(plain(shop(from_the_app))).report
    dossier = Dossier.model_validate_json(report.facts.read_text())
    facts = dossier.sheet.facts
    name = next(name for name, fact in facts.items() if fact.kind == kind)
    facts[name] = facts[name].model_copy(update={"value": str(facts[name].number + 1)})
    forged = publish(dossier.template, dossier.sheet).model_copy(
        update={"described": report.described}
    )
    verdict = audit_report(forged)
    assert not verdict.approved
    assert f"{name} ({kind})" in verdict.feedback


async def written_with(model):
    path = plain(shop(from_the_app))
    done = await run_team(TEAM, GOAL, inputs=path, params=PARAMS, model=model, out="out")
    assert done.state == "done", done.error
    return Path("out/report.md").read_text()


def reply(hypothesis):
    return {"advice": [{"finding": 1, "hypothesis": hypothesis, "remedy": "Roll the app back."}]}


async def test_a_model_words_causes_and_remedies_without_digits():
    model = FakeModel([reply("Release 4.2 broke it."), reply("A release may have broken it.")])
    text = await written_with(model)
    assert "Hypothesis for app (Channel): A release may have broken it." in text
    assert "Remedy for app (Channel), 38 short: Roll the app back." in text
    assert "A language model wrote" in text
    assert "Write no figures" in model.prompts[1]


async def test_a_model_that_keeps_failing_leaves_the_standard_advice():
    text = await written_with(FakeModel(lambda prompt: reply("See <b>this</b>.")))
    assert "Hypothesis for app (Channel): a release broke ordering there" in text
    assert "A language model wrote" not in text


async def test_a_standing_approval_mails_drops_and_notices_and_nothing_else(mailbox, configure):  # noqa: F811
    mail = {"from": "agency@example.com", "me": "me@example.com"}
    configure(mail=mail, standing_approvals=[{"capability": "send_mail", "to": ["me"]}])
    path, sent = plain(shop(from_the_app)), {}
    async with agency.connect(agents=[*TEAM, tools], installed=False) as mesh:
        for as_of in ("2024-03-12", "2024-03-13", "2024-03-20"):
            goal, params = f"{GOAL} and send them to me", {"as_of": as_of}
            done = await mesh.run(goal, inputs=path, params=params, out=as_of)
            assert done.state == "done", done.error or done.waiting
            route = done.task("judge_orders").output["route"]
            assert Path(as_of, "report.html").exists() == (route == "drop")
            sent[route] = [str(message["Subject"]) for message in mailbox.messages]
    drop, notice = "Orders dropped on 12 March 2024", "Orders on 19 March 2024 could not be judged"
    assert sent == {"no_drop": [], "drop": [drop], "inconclusive": [drop, notice]}


ORDER_GOALS = [
    GOAL,
    "Did we have fewer orders yesterday?",
    "Check if order numbers went down yesterday and explain why",
    "Were orders down on 27 November 2011?",
    "看看昨天订单是否下降，如果下降就写出原因和对策",
    "昨天的订单量跌了吗？",
    "查一下昨天订单有没有减少，分析原因并给出改进建议",
]
SALES_GOALS = [
    "Why did revenue fall in Q3?",
    "Explain the drop in sales last month",
    "Write a sales report with charts",
    "为什么第三季度销售额下降了？",
]


async def test_goals_reach_their_own_team():
    database, planned = plain(shop(daily=1)), {}
    async with agency.connect() as mesh:
        for goal in ORDER_GOALS + SALES_GOALS:
            planned[goal] = await mesh.plan(goal, inputs=database)
    for goal, plan in planned.items():
        wanted = "write_orders_notice" if goal in ORDER_GOALS else "write_sales_report"
        assert wanted in str(plan), goal
        assert ("collect_orders" in str(plan)) != ("analyze_sales" in str(plan)), goal
