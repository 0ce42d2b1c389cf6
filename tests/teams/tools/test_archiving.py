import json
from pathlib import Path

import agency


async def test_a_goal_adds_the_archive_by_planning_alone(sales):
    goals = {
        "Write a sales report and archive it": None,
        "Write a sales report and archive it to /srv/reports": "/srv/reports",
        "Write a sales report and archive it in records": "records",
        "Write a sales report and archive it to s3://records/sales": "s3://records/sales",
        "生成销售报告并归档": None,
        "生成销售报告并归档到records": "records",
        "生成销售报告，然后存档": None,
    }
    async with agency.connect() as mesh:
        for goal, place in goals.items():
            *_, report, last = (await mesh.plan(goal, inputs=sales)).tasks
            assert (report.capability, last.capability) == ("write_sales_report", "archive_report")
            assert json.loads(last.params.get("archive", "null")) == place, goal


async def test_each_run_is_archived_whole_in_its_own_folder(sales):
    async with agency.connect() as mesh:
        for _ in range(2):
            goal, params = "Write a sales report and archive it", {"archive": "kept"}
            await mesh.run(goal, inputs=sales, params=params, out="out")
    receipt = json.loads(Path("out/archive_report-receipt.json").read_text())
    assert len(list(Path("kept").iterdir())) == 2
    assert {"report.html", "report.md", "monthly.csv", "facts.json"} < receipt["files"].keys()
    for name in receipt["files"]:
        assert Path(receipt["location"], name).read_bytes() == Path("out", name).read_bytes()
