"""Names the tables that were read, has them profiled and inferred, and makes the `Dataset`."""

from __future__ import annotations

import re
from collections.abc import Callable

from agency import Context
from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.description import Description, Mistake, Reading
from agency_kit.dataset.infer.draft import Draft
from agency_kit.dataset.infer.inference import infer
from agency_kit.dataset.infer.kinds import role_of
from agency_kit.dataset.models import Dataset, Note, Options, Proposal
from agency_kit.dataset.notes import note
from agency_kit.dataset.profile import Profile
from agency_kit.dataset.sources.inputs import Input, names_origin
from agency_kit.dataset.sources.sampling import profile_of
from agency_kit.dataset.sql.expressions import name_sql
from agency_kit.tables import month_number, session


def assemble(
    inputs: list[Input],
    notes: list[Note],
    given: Description,
    options: Options,
    proposal: Proposal,
    ctx: Context | None,
    propose: Callable[[Dataset, list[Profile]], Proposal | None] | None = None,
) -> Dataset:
    with session() as db:
        while True:
            named, grouped, replaced = _named(inputs, given)
            profiles = {name: profile_of(name, found, db, ctx) for name, found in named.items()}
            own = _with_keys(given, grouped)
            draft = Draft(list(profiles.values()), own, options, proposal)
            draft.grouped = {name: profiles[table] for name, table in grouped.items()}
            infer(draft, [profiles[name] for name, found in named.items() if found.optional])
            dataset = _dataset(draft, notes, replaced)
            if not (propose and (proposed := propose(dataset, draft.profiles))):
                return dataset.model_copy(update={"given": given})
            proposal, propose = proposed, None


def inputs_of(dataset: Dataset) -> list[Input]:
    tables = {tuple(t.source): name for name, t in reversed(dataset.description.tables.items())}
    return [
        Input(list(origins), dataset.sources[name]) for origins, name in reversed(tables.items())
    ]


def _named(
    inputs: list[Input], given: Description
) -> tuple[dict[str, Input], dict[str, str], list[Note]]:
    """Each input by its table's name; given tables that group another's rows; and stand-ins."""
    sourced = {name: table.source for name, table in given.tables.items() if table.source}
    found = {name: _matching(inputs, source) for name, source in sourced.items()}
    notes = []
    for name in [name for name in sourced if found[name] is None]:
        # The description of last month's export fits this month's.
        earlier = [found[n] for n in sourced if sourced[n] == sourced[name] and found[n]]
        free = [each for each in inputs if not any(each is other for other in found.values())]
        alike = [each for each in free if _series(each.origins[0]) == _series(sourced[name][0])]
        lone = len(inputs) == 1 == len({tuple(source) for source in sourced.values()})
        if not (standing := earlier or alike or (free if lone else [])):
            origins = [origin for each in inputs for origin in each.origins]
            problem = f'"{sourced[name][0]}" is none of this run\'s inputs.'
            raise Mistake(
                f"tables.{name}.source", f"{problem} {suggest(sourced[name][0], origins)}"
            )
        found[name] = stand_in = standing[0]
        assert stand_in
        notes += [note("replaced", name, sourced[name][0], stand_in.origins)] * (not earlier)
    named: dict[str, Input] = {}
    grouped: dict[str, str] = {}
    for each in inputs:
        own = [name for name in found if found[name] is each]
        # Of two tables over one source, the one that the other joins is the grouped one.
        joined = {other for name in own for other in given.tables[name].joins}
        groups = [name for name in own if given.tables[name].grouped or name in joined]
        rows = [name for name in own if name not in groups]
        if rows[1:] or groups[1:]:
            problem = "A source can be a table of its rows, and one that groups them by a `key`."
            raise Mistake(f"tables.{own[-1]}.source", f"{problem} Remove this third use of it.")
        name = rows[0] if rows else _free_name(each, {*named, *sourced})
        named[name], each.optional = each, each.optional and not own
        grouped |= dict.fromkeys(groups, name)
    for name in given.tables:
        if name not in named and name not in grouped:
            raise Mistake(
                f"tables.{name}", f'The table "{name}" needs a `source`. {suggest(name, named)}'
            )
    return named, grouped, notes


def _with_keys(given: Description, grouped: dict[str, str]) -> Description:
    own = given.model_copy(deep=True)
    for name, rows in grouped.items():
        table = own.tables[name]
        table.key = table.key or (
            own.tables[rows].joins.get(name, []) if rows in own.tables else []
        )
        if not table.key:
            raise Mistake(
                f"tables.{name}", f'The table "{name}" needs a `key` to group its rows by.'
            )
    return own


def _matching(inputs: list[Input], source: list[str]) -> Input | None:
    for written in (*source, *(each.rpartition("#")[2] for each in source)):
        for each in inputs:
            if any(names_origin(written, origin) for origin in each.origins):
                return each
    return None


def _series(name: str) -> str:
    rest = words.without(re.sub(r"\d+", " ", re.sub(r"\.\w+(\.gz)?(?=#|$)", "", name)), "period")
    return " ".join(word for word in rest.split() if not month_number(word))


def _free_name(found: Input, taken: set[str]) -> str:
    title = found.source.title.rpartition(".")[2] or found.source.title
    name = words.slug((_series(title) if found.source.file else "") or title)
    name = (
        name
        if name_sql(name) == name
        else f"{name}s"
        if name_sql(f"{name}s") == f"{name}s"
        else f"{name}_rows"
    )
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(
        each
        for each in (name, words.slug(title), *numbered)
        if each not in taken and name_sql(each) == each
    )


def _dataset(draft: Draft, reading_notes: list[Note], replaced: list[Note]) -> Dataset:
    description, options = draft.description, draft.options
    profiles = {table.name: table for table in draft.profiles} | draft.grouped
    zoned = False
    for name, table in description.tables.items():
        source = profiles[name].source
        for column in profiles[name].columns:
            column.stored.role, column.stored.distinct = role_of(column), column.distinct
            column.stored.missing = round(column.missing, 4)
        rules = source.file.rules.columns if source.file else []
        zoned |= any(rule.timezone for rule in rules) or any(c.zone for c in source.columns)
        answered = source.file.raw.options.model_dump() if source.file else {}
        said = answered | draft.given_table(name).read.model_dump(exclude_none=True)
        said |= options.model_dump(exclude_none=True)
        if not table.grouped:
            table.read = Reading(**{key: said.get(key) for key in Reading.model_fields})
    description.calendar.year_starts = draft.given.calendar.year_starts
    notes = [*reading_notes, *replaced, *(note for _, note in draft.notes)]
    proposal = draft.proposal
    if proposed := [
        *proposal.kinds,
        *proposal.void,
        *filter(None, (proposal.time, proposal.amount)),
    ]:
        notes.append(note("proposed", values=dict.fromkeys(proposed), assumed=True))
    if zoned or draft.given.calendar.timezone:
        description.calendar.timezone = options.timezone
    if zoned:
        draft.reasons["calendar.timezone"] = "times that have a zone fall in this one's days"
        notes.append(note("zone", values=[options.timezone]))
    return Dataset(
        description=description,
        sources={name: profiles[name].source for name in description.tables},
        reasons={path: reason for path, reason in draft.reasons.items() if reason},
        notes=notes,
        reading_notes=reading_notes,
        doubts=[doubt for _, doubt in draft.doubts],
        options=options,
        proposal=draft.proposal,
    )
