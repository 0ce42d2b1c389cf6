"""The agent whose own example a goal repeats."""

from collections.abc import Iterable, Sequence

from agency_services.planner.language.clauses import Clause, gist
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.subjects import best_of

_ALIKE = 0.75


def exemplars(agents: Iterable[AgentProfile], clauses: Sequence[Clause]) -> list[AgentProfile]:
    """Those with the closest example. It may say a little more than the clauses, but lacks none
    of their terms, so nothing that they ask for is lost."""
    said = gist(clauses)
    needed = said - {word for word in said if word.startswith("=")}
    likeness = {
        agent: max(shares)
        for agent in agents
        if (shares := [len(said & g) / len(said | g) for g in agent.gists if needed <= g])
    }
    return best_of([a for a in likeness if likeness[a] >= _ALIKE], likeness.__getitem__)
