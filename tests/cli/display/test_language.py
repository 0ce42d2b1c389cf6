"""The terminal answers a Chinese goal, or a Chinese locale, in Chinese."""

import re
from pathlib import Path

from tests.cli.display.test_requests import Terminal

ROWS = "".join(f"0{m}/0{m}/2024,1{m}0\n0{m}/07/2024,2{m}0\n" for m in range(1, 7))


def test_a_chinese_goal_is_refused_in_chinese_and_json_stays_english(agency):
    refused = agency("run", "汇总月度销售", "--json")
    assert "请通过 -i files=… 提供" in refused.err
    assert refused.json["error"].startswith("The plan needs the input files.")
    assert refused.json["remedies"] == [{"kind": "input", "name": "files", "values": []}]
    assert "找不到文件 absent.csv。" in agency("run", "汇总月度销售", "-i", "absent.csv").err
    assert not re.search("[a-z] [a-z]+ [a-z]", agency("run", "帮我订一张机票").err)


def test_the_locale_chooses_chinese_and_the_variable_has_the_last_word(agency, monkeypatch):
    assert "No agent can do" in agency("run", "book a flight").err
    monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    assert "没有智能体能完成“book a flight”" in agency("run", "book a flight").err
    monkeypatch.setenv("AGENCY_LANGUAGE", "en")
    assert "No agent can do" in agency("run", "帮我订一张机票").err


def test_a_chinese_runs_question_outcome_and_audit_are_in_chinese(agency):
    Path("sales.csv").write_text(f"日期,销售额\n{ROWS}", encoding="utf-8")
    asked = agency("run", "汇总月度销售", "-i", "sales.csv", "--out", "out")
    assert "应该是哪一种？\n  - day-first  日在前" in asked.out
    run_id = re.search(r"运行 (\w+) 在等你处理以上事项。", asked.out)[1]
    assert "回答之后任务会继续。" in agency("why", run_id).out
    assert f"运行 {run_id} 已完成。" in agency("answer", run_id, "month-first").out
    assert re.fullmatch(r"审核通过：全部 \d+ 个数字都与数据一致。\n", agency("audit", "out").out)


def test_an_approval_is_asked_and_answered_in_chinese(spawn, planned, calls, monkeypatch):
    monkeypatch.setenv("AGENCY_LANGUAGE", "zh")
    plan = planned("id: mail, capability: send")
    session = Terminal(spawn, ["run", *plan, "-p", "message=The goal is empty."])
    asked = session.until("是否批准？")
    assert "是否允许任务“mail”用以下输入执行 send？" in asked
    assert '{"message": "The goal is empty."}' in asked
    session.type("是")
    assert (session.close(), calls()) == (0, ["mail"])
