"""A model's reading of the findings: it chooses and orders claims, and writes words around them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from agency_kit.facts import PLACEHOLDER, Claims
from agency_kit.phrases import part
from agency_kit.reports import Block, Grid, prose_problem
from agency_kit.series import Id, Move
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.findings import Answer, Findings
from agency_teams.sales.report.wording import Wording

_INSTRUCTIONS = """\
You write the commentary of a sales report. `claims` are its audited statements, by number. Make a \
few points that answer the user's goal, the answer first. For each, list the claims that show it; \
the report prints them above your words.
`comment` says what they mean for the reader, and gives no cause. The data cannot show why \
anything happened, so a possible cause goes in `hypothesis`, which may be empty. Write one or two \
plain sentences in `language`, with no digits, no figures in words (such as half or twice) and no \
markup."""
_LANGUAGES = {"en": "English", "zh": "Simplified Chinese"}
_MOST_POINTS = 5
_MOST_MOVERS = 3
_MOST_UNUSUAL = 6
# The parts of a fact that give away no cell.
_HARMLESS = ("measure", "by", "direction", "noun", "height", "verdict")
_Words = Annotated[str, Field(max_length=400)]


class Point(BaseModel):
    model_config = ConfigDict(defer_build=True)

    claims: list[int] = Field(min_length=1, max_length=4)
    comment: _Words
    hypothesis: _Words = ""


class Commentary(BaseModel):
    model_config = ConfigDict(defer_build=True)

    points: list[Point] = Field(min_length=1, max_length=_MOST_POINTS)


@dataclass(frozen=True)
class _Claim:
    text: str
    moves: list[Id]
    """Its facts that have a direction."""
    grid: Grid | None = None


def commentary(found: Findings, say: Wording, consultant: Consultant) -> list[Block]:
    """Empty if there is no model, or it gives nothing that can be used."""
    if not consultant.available:
        return []
    claims = dict(enumerate(_claims(found, say), 1))
    fill = Claims(say.sheet, say.language)
    told = {n: _told(claim, fill, consultant.cell_values) for n, claim in claims.items()}
    reply = consultant.ask(
        _INSTRUCTIONS,
        {"language": _LANGUAGES[say.language], "claims": told},
        Commentary,
        lambda reply: (c for point in reply.points for c in _complaints(point, claims, say)),
    )
    if reply is None:
        return []
    blocks = [Block(note=say("by_model"))]
    for point in reply.points:
        # A claim that an earlier point made is not printed again.
        for claim in filter(None, [claims.pop(number, None) for number in point.claims]):
            blocks += [Block(text=claim.text), *([Block(grid=claim.grid)] if claim.grid else [])]
        said = {"interpretation": point.comment.strip(), "hypothesis": point.hypothesis.strip()}
        if bullets := [say(label, text=text) for label, text in said.items() if text]:
            blocks.append(Block(bullets=bullets))
    return blocks


def _complaints(point: Point, claims: dict[int, _Claim], say: Wording) -> Iterator[str]:
    if unknown := [number for number in point.claims if number not in claims]:
        yield f"There is no claim {unknown[0]}."
        return
    yield from filter(None, map(prose_problem, (point.comment, point.hypothesis)))
    if say.finds("cause", point.comment):
        yield "A comment gives no cause. Move the cause to `hypothesis`."
    signs = {say.fact(move).sign for number in point.claims for move in claims[number].moves}
    falls, rises = say.finds("fell", point.comment), say.finds("rose", point.comment)
    if falls != rises and signs == {1 if falls else -1} and not say.finds("denial", point.comment):
        yield f"A comment speaks of a {'fall' if falls else 'rise'} that its claims do not show."


def _told(claim: _Claim, fill: Claims, cell_values: bool) -> str:
    rows = [claim.grid.header, *claim.grid.rows] if claim.grid else []
    template = "\n".join([claim.text, *map(" | ".join, rows)])
    if cell_values:
        return fill.fill(template)

    def masked(name: str, asked: str | None) -> str:
        fact = fill.fact(name)
        if asked in _HARMLESS or fact.kind == "name":
            return fill.part(name, asked)
        if fact.kind in ("change", "difference") and asked in ("versus", "move", "exact"):
            return fill.part(name, "direction")
        return f"<{asked or fact.kind}>"

    return PLACEHOLDER.sub(lambda found: masked(found[1], found[2]), template)


def _claims(found: Findings, say: Wording) -> Iterator[_Claim]:
    yield from (_answer(answer, say) for answer in found.answers)
    standings = filter(None, (found.headline, found.to_date))
    compared = [comparison for each in standings for comparison in each.comparisons]
    yield from (_moved(comparison, say) for comparison in compared)
    if not compared:
        yield _Claim(say("claim_total", found.headline.total, scope=""), [])
    for explanation in found.explained:
        yield from (_moved(cause, say) for cause in explanation.causes)
        for breakdown in explanation.breakdowns:
            yield from (_moved(move, say) for move in breakdown.movers[:_MOST_MOVERS])
    for judged in (each.period for each in found.unusual[-_MOST_UNUSUAL:]):
        yield _Claim(say("claim_unusual", judged.verdict, judged.total), [judged.verdict])


def _scope(move: Move, say: Wording) -> str:
    return say("claim_scope", move.total) if say.fact(move.total).where else ""


def _moved(move: Move, say: Wording) -> _Claim:
    scope = _scope(move, say)
    if not move.base:
        return _Claim(say("claim_total", move.total, scope=scope), [])
    text = say("claim_move", move.total, move.base, say.change(move), scope=scope)
    return _Claim(text, [move.difference])


def _answer(answer: Answer, say: Wording) -> _Claim:
    whole, claim = answer.whole, _moved(answer.whole, say)
    if not answer.members:
        return claim
    header = [part(answer.by, "by"), part(whole.total, "short")]
    header += [part(whole.base, "short"), say("difference"), say("change")] * bool(whole.base)
    rows = [
        [
            part(move.total, "group"),
            *(part(f, "exact") for f in (move.total, move.base, move.difference, move.change) if f),
        ]
        for move in answer.members
    ]
    caption = say("answer_grid", whole.total, answer.by, scope=_scope(whole, say))
    if answer.shown != "all":
        caption += say(f"only_{answer.shown}{'_moves' * bool(whole.base)}")
    grid = Grid(caption=caption, header=header, rows=rows, numeric=list(range(1, len(header))))
    moves = [move.difference for move in (whole, *answer.members) if move.difference]
    return _Claim(claim.text, moves, grid)
