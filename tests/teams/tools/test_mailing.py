import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import agency
from agency import Refused
from agency_teams import tools
from tests.teams.tools import newsdesk

PLAN = yaml.safe_load("""
tasks:
  - {id: write, capability: write_bulletin}
  - {id: compose, capability: compose_mail, inputs: {report: write}, params: {to: [me]}}
  - {id: send, capability: send_mail, inputs: {letter: compose}}
  - {id: linger, capability: linger, inputs: {receipt: send}}
""")
REPORT = "Write a sales report"

pytestmark = pytest.mark.usefixtures("office")


async def test_a_goal_adds_delivery_by_planning_alone(sales):
    goals = {
        f"{REPORT} and send it to the management team": ["management team"],
        f"{REPORT} and email it to me": ["me"],
        f"{REPORT}, then email me the report": ["me"],
        f"{REPORT} and mail it to Management and x@example.com": ["management", "x@example.com"],
        f"{REPORT} and share it with management": ["management"],
        "Why did revenue fall in Q3? Send me the answer.": ["me"],
        "生成销售报告并发给管理层": ["管理层"],
        "分析销售数据，然后给管理层发报告": ["管理层"],
        "分析销售数据，把报告发送给我": ["我"],
    }
    async with agency.connect() as mesh:
        for goal, to in goals.items():
            *_, report, compose, send = (await mesh.plan(goal, inputs=sales)).tasks
            assert (report.capability, send.capability) == ("write_sales_report", "send_mail"), goal
            assert json.loads(compose.params["to"]) == to, goal
            assert send.approval
        for goal in (REPORT, f"{REPORT} but don't email it"):
            assert (await mesh.plan(goal, inputs=sales)).tasks[-1].capability == report.capability


async def test_parameters_alone_add_delivery(sales):
    async with agency.connect() as mesh:
        plan = await mesh.plan(REPORT, inputs=sales, params={"to": "me", "archive": "kept"})
    added = [task.capability for task in plan.tasks[-3:]]
    assert added == ["compose_mail", "send_mail", "archive_report"]


@pytest.mark.parametrize(
    ("goal", "params"),
    [
        (f"{REPORT} and send it to Bob", {}),
        (f"{REPORT} and send it to me and Bob", {}),
        (f"{REPORT} and send it", {"to": "bob"}),
    ],
)
async def test_an_unknown_recipient_is_refused_before_running(sales, goal, params):
    async with agency.connect() as mesh:
        with pytest.raises(Refused, match=r'params=\{"to": '):
            await mesh.run(goal, inputs=sales, params=params)
        assert await mesh.runs() == []


async def test_a_missing_setting_is_refused_before_running(host, configure, monkeypatch):
    configure()
    monkeypatch.delenv("AGENCY_SMTP_URL")
    mesh = await host(newsdesk, tools)
    with pytest.raises(Refused, match=r"(?s)Set `from` under `mail`.*Set AGENCY_SMTP_URL"):
        await mesh.run(plan=PLAN)


async def test_what_is_approved_is_what_is_sent(sales, mailbox):
    async with agency.connect() as mesh:
        run = await mesh.run(f"{REPORT} and send it to the management team", inputs=sales)
        letter = run.waiting[0].content["letter"]
        assert (letter["to"], mailbox.envelopes) == (["a@example.com", "b@example.com"], [])
        await mesh.approve(run.run_id)
        await mesh.save(await mesh.wait(run.run_id), "out")
    (message,), (envelope,) = mailbox.messages, mailbox.envelopes
    assert (envelope.rcpt_tos, message["Subject"]) == (letter["to"], letter["subject"])
    assert message.get_body(("plain",)).get_content().splitlines() == letter["text"].splitlines()
    assert run.task("write_sales_report").output["summary"] in letter["text"]
    (attached,) = message.iter_attachments()
    assert attached.get_payload(decode=True) == Path("out/report.html").read_bytes()
    page = message.get_body(("html",)).get_content()
    pictures = [part for part in message.walk() if part.get_content_type() == "image/png"]
    assert len(pictures) == len(list(Path("out/charts").iterdir())) > 0
    assert all(f'"cid:{picture["Content-ID"][1:-1]}"' in page for picture in pictures)
    assert "<script" not in page
    receipt = json.loads(Path("out/send_mail-receipt.json").read_text())
    assert (receipt["message_id"], receipt["letter"]) == (message["Message-ID"], letter)


async def test_a_standing_approval_covers_only_its_recipients(sales, mailbox, office):
    office(standing_approvals=[{"capability": "send_mail", "to": ["管理层"]}])
    async with agency.connect() as mesh:
        assert (await mesh.run("生成销售报告并发给管理层", inputs=sales)).state == "done"
        assert (await mesh.run("生成销售报告并发给管理层和我", inputs=sales)).state == "blocked"
    (message,) = mailbox.messages
    assert "完整报告见附件" in message.get_body(("plain",)).get_content()


async def test_a_notice_is_mailed_without_files_and_a_repeat_needs_a_new_approval(host, mailbox):
    mesh = await host(newsdesk, tools)
    run = await mesh.run(plan=PLAN)
    await mesh.approve(run.run_id)
    assert (await mesh.wait(run.run_id)).state == "done"
    await mesh.retry(run.run_id, from_task="compose")
    assert (await mesh.wait(run.run_id)).waiting[0].kind == "approval"
    await mesh.reject(run.run_id)
    assert (await mesh.wait(run.run_id)).state == "failed"
    (message,) = mailbox.messages
    assert (message["Subject"], list(message.iter_attachments())) == ("All is well", [])
    assert message.get_body(("plain",)).get_content().strip() == "Nothing happened today."


async def test_a_dry_run_sends_nothing(host, mailbox):
    run = await (await host(newsdesk, tools)).run(plan=PLAN, dry_run=True)
    assert (run.state, mailbox.envelopes) == ("done", [])


@pytest.mark.parametrize(
    ("step", "reply", "state"), [("DATA", "451 Later", "done"), ("kept", "hang up", "blocked")]
)
async def test_only_a_mail_that_surely_failed_is_tried_again(host, mailbox, step, reply, state):
    mailbox.replies[step] = reply
    mesh = await host(newsdesk, tools)
    run = await mesh.run(plan=PLAN)
    await mesh.approve(run.run_id)
    assert ((await mesh.wait(run.run_id)).state, len(mailbox.envelopes)) == (state, 1)


def command(*arguments):
    line = [sys.executable, "-m", "agency_cli", *arguments, "--json"]
    return subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=-1, stderr=-1, text=True)


def finished(*arguments):
    return json.loads(command(*arguments).communicate()[0])


@pytest.mark.parametrize(
    ("moment", "arrived"), [("RCPT", False), ("DATA", False), ("kept", True), ("after", True)]
)
def test_a_kill_never_leads_to_a_second_copy(mailbox, monkeypatch, moment, arrived):
    Path("plan.yaml").write_text(yaml.safe_dump(PLAN))
    run = finished("run", "--plan", "plan.yaml", "--agents", newsdesk.__file__)
    assert (run["state"], mailbox.envelopes) == ("blocked", [])
    mailbox.replies[moment] = "stall"
    with monkeypatch.context() as patch:
        patch.setenv("LINGER", "1")
        process = command("approve", run["run_id"])
    with process:
        if moment == "after":
            reached = any("lingering" in line for line in process.stderr)
        else:
            reached = mailbox.stalled.wait(60)
        process.kill()
    assert reached
    mailbox.release.set()
    run = finished("resume", run["run_id"])
    assert len(mailbox.envelopes) == arrived
    if moment != "after":
        assert run["waiting"][0]["options"] == ["done", "run again", "fail"]
        run = finished("answer", run["run_id"], "done" if arrived else "run again")
    if not arrived:
        assert (run["waiting"][0]["kind"], mailbox.envelopes) == ("approval", [])
        run = finished("approve", run["run_id"])
    assert (run["state"], len(mailbox.envelopes)) == ("done", 1)
