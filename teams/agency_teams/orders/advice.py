"""Why orders may have dropped, and what to do. Each piece of advice belongs to a finding."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from agency import Context, TaskError
from agency.errors import GuardError
from agency_kit.facts import Claims
from agency_kit.phrases import Phrases
from agency_kit.reports import prose_problem
from agency_teams.orders.figures import Figures
from agency_teams.orders.findings import Finding

_INSTRUCTIONS = """\
A shop's orders dropped on one day. `findings` says what was measured, by number: finding 0 is the
drop as a whole. For each finding that tells something, give one plausible cause and one concrete
remedy that tests or fixes it. The data cannot show a cause, so word each as a possibility, and
invent no event, weather or competitor. Write one plain sentence for each, in the given language,
without digits, amounts, links or markup. The report adds the figures and names the finding."""
_Sentence = Annotated[str, Field(min_length=5, max_length=400)]


class Advice(BaseModel):
    """`finding` counts from 1; 0 is the drop as a whole."""

    model_config = ConfigDict(defer_build=True)

    finding: int = Field(ge=0)
    hypothesis: _Sentence
    remedy: _Sentence


class _Reply(BaseModel):
    model_config = ConfigDict(defer_build=True)

    advice: list[Advice] = Field(min_length=1, max_length=6)


def standard_advice(findings: Sequence[Finding], say: Phrases) -> list[Advice]:
    roles = ({"category": "product"}.get(each.kind, each.kind) for each in findings)
    kinds = [(n, role if say.knows(f"why_{role}") else "other") for n, role in enumerate(roles, 1)]
    return [
        Advice(finding=number, hypothesis=say(f"why_{kind}"), remedy=say(f"fix_{kind}"))
        for number, kind in kinds or [(0, "demand"), (0, "checkout")]
    ]


def model_advice(
    ctx: Context, figures: Figures, findings: Sequence[Finding], measured: Sequence[str]
) -> list[Advice]:
    """`measured` words each finding, from 0. A missing or failing model gives no advice."""
    if not (model := ctx.model):
        return []
    language = figures.counts.language
    told = list(map(Claims(figures.sheet, language).fill, measured))
    if not model.cell_values:
        told[1:] = [f"The drop is concentrated in one {each.kind}." for each in findings]

    def complaints(reply: _Reply) -> Iterator[str]:
        for each in reply.advice:
            if each.finding > len(findings):
                yield f"There is no finding {each.finding}."
            yield from filter(None, map(prose_problem, (each.hypothesis, each.remedy)))

    data = {
        "language": {"en": "English", "zh": "Chinese"}[language],
        "findings": dict(enumerate(told)),
    }
    try:
        reply = model.ask_sync(
            _INSTRUCTIONS, data, output=_Reply, validate=lambda reply: list(complaints(reply))
        )
    except TaskError as error:
        if isinstance(error, GuardError) and error.guard == "budget":
            raise
        # The alarm matters more than its commentary.
        ctx.log(f"The report has the standard advice, because the model failed: {error}")
        return []
    return [] if any(complaints(reply)) else reply.advice
