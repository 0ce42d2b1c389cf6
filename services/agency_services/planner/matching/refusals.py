"""The words in which a goal is refused."""

from collections.abc import Sequence

from agency import payloads
from agency._wording.translation import language_of
from agency.errors import Refused
from agency_services.planner.language.clauses import Clause
from agency_services.planner.matching.profiles import AgentProfile

_MOST = 4


def gap(
    goal: str, clauses: Sequence[Clause], alternatives: Sequence[AgentProfile], *, partly: bool
) -> Refused:
    parts = " or ".join(_quoted(clause.quote(goal)) for clause in clauses[:_MOST])
    more = f" and {len(clauses) - _MOST} more" if len(clauses) > _MOST else ""
    step = "Leave that out" if partly else "Reword the goal"
    offer = f" Agents here can: {_jobs(alternatives, goal)}." if alternatives else ""
    return Refused(
        f"No agent can do {parts}{more}, so nothing was started. {step}, or add an agent for it "
        f"with --agents FILE.{offer} `agency agents` lists them all."
    )


def tie(words: str, candidates: Sequence[AgentProfile]) -> Refused:
    return Refused(
        f"{_quoted(words)} fits {len(candidates)} agents equally: {_jobs(candidates, words)}. "
        "Say in the goal which one you mean, or give a plan with --plan."
    )


def _quoted(words: str) -> str:
    return f'"{payloads.excerpt(" ".join(words.split()), 100)}"'


def _jobs(agents: Sequence[AgentProfile], goal: str) -> str:
    """Each with an example, in the goal's language if it has one."""

    def fitness(example: str) -> tuple[bool, bool]:
        return language_of(example) != language_of(goal), "{" in example

    def job(agent: AgentProfile) -> str:
        examples = sorted(agent.spec.examples, key=fitness)
        said = next(iter(examples), agent.spec.description.partition("\n")[0])
        return f"{agent.capability} ({_quoted(said.rstrip('.'))})" if said else agent.capability

    return ", ".join(map(job, agents[:_MOST])) + (", …" if len(agents) > _MOST else "")
