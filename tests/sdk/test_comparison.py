import json

from agency import Context, agent
from agency.comparison import Change, compare, differences


@agent
def report(totals: dict[str, str], ctx: Context) -> str:
    facts = {
        f"f{number}": {"kind": "sum", "span": [day, day], "value": value}
        for number, (day, value) in enumerate(totals.items())
    }
    sheet = {"facts": facts, "dataset": {"measures": {"main": {"label": "Sales"}}}}
    ctx.deliver("facts.json", json.dumps({"sheet": sheet}))
    return "written"


@agent
def echo(values: list[int], ctx: Context) -> dict[str, list[int]]:
    ctx.deliver("facts.json", "[1]")
    return {"all": values}


async def compared(mesh, capability, *params, **options):
    plan = {"tasks": [{"id": "it", "capability": capability}]}
    runs = [await mesh.run(plan=plan, params=each, **options) for each in params]
    return await compare(mesh, *[await mesh.get(run.run_id) for run in runs])


async def test_facts_are_matched_by_meaning_and_not_by_id_or_spelling(host):
    before = {"totals": {"03-02": "1200.50", "03-03": "100"}}
    after = {"totals": {"03-01": "7", "03-02": "1200.5", "03-03": "10"}}
    found = await compared(await host(report), "report", before, after)
    assert found.changes["figures"] == [
        Change("sum of Sales in 03-03", "changed", "100", "10"),
        Change("sum of Sales in 03-01", "added", None, "7"),
    ]
    assert found.same_figures == 1


async def test_without_a_report_the_final_outputs_are_the_figures(host):
    found = await compared(await host(echo), "echo", {"values": [1, 2]}, {"values": [1]})
    assert found.changes["figures"] == [Change("it.all[1]", "removed", 2, None)]
    assert found.changes["parameters"] == [Change("values", "changed", [1, 2], [1])]


async def test_a_dry_run_has_no_figures(host):
    found = await compared(await host(echo), "echo", {"values": [1]}, {"values": [2]}, dry_run=True)
    assert (found.changes["figures"], len(found.notes)) == ([], 2)


def test_true_is_not_one():
    assert differences({"a": 1, "b": 1}, {"a": True, "b": 1.0}) == [Change("a", "changed", 1, True)]
