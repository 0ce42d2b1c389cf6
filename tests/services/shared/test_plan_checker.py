from datetime import date
from typing import Any, Literal

import pytest
from pydantic import BaseModel

from agency import Agent, Database, File, Table, Verdict, agent
from agency._client.plan_files import load_plan, plan_to_mapping
from agency._contracts import limits
from agency.v1.plan_pb2 import Input, Parameter, Plan, PlanTask
from agency.v1.values_pb2 import Reference
from agency_services.shared.plan_checker import BadPlan, catalog_of, check_plan


class Loaded(BaseModel):
    lines: list[str]
    route: Literal["short", "long"]


@agent(writes="loaded")
def load(source: File, sheet: str = "", most: int = 0) -> Loaded: ...
@agent
def count(text: str) -> int: ...
@agent
def add(counts: list[int]) -> int: ...
@agent(reads=["loaded"])
def read(loaded: Loaded) -> str: ...
@agent
def stack(files: list[File]) -> Table: ...
@agent
def query(database: Database) -> Table: ...
@agent
def describe(table: Table) -> str: ...
@agent
def look_back(day: date) -> str: ...
@agent
def judge(output: Any) -> Verdict: ...
@agent
def judge_text(draft: str) -> Verdict: ...
@agent(effects=True, approval=True, review="judge")
def send(words: int) -> str: ...


CATALOG = catalog_of(each.spec for each in list(globals().values()) if isinstance(each, Agent))


def file(name="", size=5):
    return Input(name=name, file=Reference(object="sha256:" + "0" * 64, name="a.txt", size=size))


def task(capability, **keys):
    return {"id": capability, "capability": capability} | keys


def check(*tasks, inputs=(), catalog=CATALOG, **params):
    parameters = [Parameter(name=name, text=text) for name, text in params.items()]
    return check_plan(load_plan({"tasks": list(tasks)}), catalog, inputs, parameters)


def tasks_of(checked):
    return plan_to_mapping(checked.plan)["tasks"]


LOAD = task("load")
EACH = task("count", for_each={"text": "load.lines"})


def test_a_checked_plan_is_complete_and_checks_as_itself():
    tasks = [LOAD, EACH, task("add", inputs={"counts": "count"}), task("read")]
    tasks.append(task("send", inputs={"words": "add"}, when={"load.route": "long"}))
    checked = check(*tasks, inputs=[file()], most="3")
    found = tasks_of(checked)
    assert found[0] == LOAD | {"params": {"most": 3}, "inputs": {"source": "input.source"}}
    assert found[3]["inputs"] == {"loaded": "load"}
    assert (found[4]["approval"], found[4]["review"]) == (True, "judge")
    assert [given.name for given in checked.inputs] == ["source"]
    assert "judge" in checked.specs
    assert check_plan(checked.plan, CATALOG, [file()]).plan == checked.plan


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([], "has no tasks"),
        ([task("lood")], 'no live agent offers. Did you mean "load"'),
        ([LOAD, LOAD], "listed twice"),
        ([task("load", id="input")], "needs another id"),
        ([task("load", id="a.b")], "needs another id"),
        ([task("load", params={"shet": "x"})], 'Did you mean "sheet"'),
        ([task("load", params={"most": "x"})], "It takes integer"),
        ([task("load", params={"sheet": 2022})], "Put it in quotes"),
        ([LOAD, EACH | {"params": {"text": "x"}}], '"text" twice'),
        ([LOAD, task("add", inputs={"counts": "cuont"})], '"cuont", which is not a task'),
        ([task("load", after="count"), EACH], "cycle: (load → count → load|count → load → count)"),
        ([task("load", after="load")], "cycle"),
        ([LOAD, task("add")], 'needs "counts" .list of integer'),
        ([LOAD, task("count", inputs={"text": "load.line"})], 'no field "line". Did you mean'),
        ([LOAD, task("count", inputs={"text": "load.lines"})], "list of string, where string"),
        ([LOAD, task("count", inputs={"text": ["load.route"]})], "not a list"),
        ([LOAD, task("count", for_each={"text": "load.route"})], "does not fit"),
        (
            [LOAD, EACH | {"on_failure": "skip"}, task("add", inputs={"counts": "count"})],
            "integer or null",
        ),
        ([LOAD, EACH | {"when": {"load.route": "lang"}}], 'never equals "lang"'),
        ([LOAD, EACH | {"when": {"load.route": {"not": "lang"}}}], 'never equals "lang"'),
        ([LOAD, EACH | {"when": {"load.route": {"in": ["long", 1]}}}], "never equals 1"),
        ([LOAD, EACH | {"when": {"load.route": {"in": "long"}}}], "takes a list of values"),
        ([LOAD, EACH | {"when": {"load.route": {"gt": "long"}}}], 'never above "long"'),
        ([LOAD, EACH | {"when": {"load.route": {"gt": 3}}}], "so it is never above 3"),
        ([LOAD, EACH | {"when": {"load.lines": {"gt": None}}}], "takes a number"),
        ([LOAD, EACH | {"when": {"load.lines": {"above": 3}}}], "comparisons are gt, ge"),
        ([LOAD, EACH | {"when": {"load.lines.size": 3}}], "an item of load.lines gives no field"),
        ([LOAD, task("read", when={"load.lines.size": 3})], "Walk that list with for_each"),
        ([task("read")], "which no task writes"),
        ([LOAD, task("load", id="again"), task("read")], "load and again each write"),
        ([task("load", review="load")], "does not review itself"),
        ([task("load", review="send")], "has no effects"),
        ([task("load", review="count")], "returns a Verdict"),
        ([task("load", review="judge_text")], '"draft" does not fit'),
        ([task("describe", inputs={"table": "input.x"})], "reads the file into a table"),
        ([task("query")], "takes database, but was given a.txt"),
        ([task("look_back")], "-p day="),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(tasks, message):
    with pytest.raises(BadPlan, match=message):
        check(*tasks, inputs=[file()])


@pytest.mark.parametrize(
    ("tasks", "inputs", "message"),
    [
        ([LOAD], [], "needs the input source. Give it with -i source="),
        ([LOAD], [file(size=0)], "a.txt is empty"),
        ([LOAD], [file(), file()], "given 2 inputs. Give one"),
        ([LOAD], [file("source"), file("sorce")], 'uses the input "sorce". Did you mean "source"'),
        ([LOAD, task("count")], [file()], "each by name"),
        ([task("count", params={"text": "x"})], [file()], "No task in the plan uses a.txt"),
    ],
)
def test_inputs_that_do_not_fit_the_plan_are_refused(tasks, inputs, message):
    with pytest.raises(BadPlan, match=message):
        check(*tasks, inputs=inputs)


def test_files_bind_as_a_list_or_as_their_text():
    (stacked,) = check(task("stack"), inputs=[file(), file()]).bindings.values()
    assert (stacked.as_list, len(stacked.items)) == (True, 2)
    (text,) = check(task("count"), inputs=[file("essay")]).bindings.values()
    assert (text.as_list, text.items[0].file.name) == (False, "a.txt")


def test_a_path_reaches_into_a_json_input():
    given = Input(name="job", json=b'{"counts": [1, 2]}')
    checked = check(task("add", inputs={"counts": "input.job.counts"}), inputs=[given])
    assert [list(each.items) for each in checked.bindings.values()] == [[b"[1,2]"]]


def test_a_parameter_overrides_the_plan_and_must_be_known_and_fit():
    checked = check(task("load", params={"most": 1}), inputs=[file()], most="2")
    assert tasks_of(checked)[0]["params"] == {"most": 2}
    with pytest.raises(BadPlan, match=r'parameter "mots"\. Did you mean "most"'):
        check(LOAD, inputs=[file()], mots="2")
    with pytest.raises(BadPlan, match="-p most=two does not fit"):
        check(LOAD, inputs=[file()], most="two")


def test_a_parameter_can_stand_for_an_input_that_a_plan_names():
    checked = check(task("count", inputs={"text": "input.essay"}), essay="one two")
    assert tasks_of(checked) == [task("count", params={"text": "one two"})]


def test_of_several_agents_the_one_that_takes_the_given_names_is_pinned():
    @agent(name="newer", capability="count")
    def newer(body: str) -> int: ...

    catalog = catalog_of([count.spec, newer.spec])
    for name, chosen in (("text", "count"), ("body", "newer")):
        checked = check(task("count", params={name: "x"}), catalog=catalog)
        assert checked.specs["count"].name == chosen


def test_a_task_may_name_one_of_a_capabilitys_agents():
    @agent(name="newer", capability="count")
    def newer(text: str) -> int: ...

    catalog = catalog_of([count.spec, newer.spec])
    for name in "count", "newer":
        checked = check(task("count", agent=name), catalog=catalog, text="x")
        assert checked.specs["count"].name == name
    with pytest.raises(BadPlan, match='"never", which is no live agent for count'):
        check(task("count", agent="never"), catalog=catalog, text="x")
    with pytest.raises(BadPlan, match="names count and newer"):
        check(task("count", agent="count"), task("count", id="b", agent="newer"), catalog=catalog)


def test_a_refusal_stays_short_however_much_is_wrong():
    unknown = [task(f"missing{n}") for n in range(2000)]
    ring = [task("count", id=f"t{n}", after=f"t{(n + 1) % 2000}") for n in range(2000)]
    for tasks in (unknown, ring):
        with pytest.raises(BadPlan) as refusal:
            check(*tasks)
        assert len(refusal.value.problems) < 20
        assert len(str(refusal.value)) < 3000


def test_a_plan_past_the_limit_of_tasks_is_refused():
    with pytest.raises(BadPlan, match="limit of 20,000 tasks"):
        check_plan(Plan(tasks=[PlanTask()] * (limits.PLAN_TASKS + 1)), CATALOG)
