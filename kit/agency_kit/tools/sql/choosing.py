"""Which table of a database a user means."""

from collections.abc import Callable, Sequence

from agency.errors import InputError, suggest
from agency_kit.tables import Ask
from agency_kit.tools.sql.models import Relation


def choose_table(
    relations: Sequence[Relation],
    named: str | None,
    rank: Callable[[Relation], float],
    ask: Ask,
    *,
    database: str,
    holding: str,
) -> Relation:
    """The table that `-p table=` names, or else the best ranked. A tie is asked about."""
    if not relations:
        raise InputError(f"{database} has no table that can be read. Check the name and account.")
    if not named:
        ranks = {relation.name: rank(relation) for relation in relations}
        top = max(ranks.values())
        best = [name for name in ranks if ranks[name] == top]
        question = f"Which table of {database} holds the {holding}?"
        named = best[0] if len(best) == 1 else ask("table", question, best)
    wanted = named.strip().casefold()
    for found in (
        [r for r in relations if r.name == named],
        [r for r in relations if r.name.casefold() == wanted],
        [r for r in relations if r.name.casefold().rpartition(".")[2] == wanted],
        [r for r in relations if wanted in (f"public.{r.name.casefold()}", f"main.{r.name}")],
    ):
        if len(found) == 1:
            return found[0]
    names = [relation.name for relation in relations]
    raise InputError(f'{database} has no table "{named}" for -p table. {suggest(named, names)}')
