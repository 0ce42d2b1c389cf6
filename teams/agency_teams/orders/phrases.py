"""The team's sentences, from phrases.toml, as templates over facts."""

from string import Template

from agency_kit.texts import texts
from agency_teams.orders.figures import Figures


def _phrases() -> dict[str, list[str]]:
    return texts(__file__, "phrases.toml")


class Phrases:
    """`say("lead", total=id)` is that phrase with its {$total} pointing to the fact `id`."""

    def __init__(self, figures: Figures) -> None:
        self._chinese = figures.counts.language == "zh"
        self._weekday = _phrases()["weekdays"][self._chinese].split()[figures.day.weekday()]
        self._total = figures.sum()

    def __call__(self, key: str, /, **facts: str) -> str:
        slots = {"weekday": self._weekday, "total": self._total} | facts
        return Template(_phrases()[key][self._chinese]).substitute(slots)

    def join(self, *sentences: str) -> str:
        return ("" if self._chinese else " ").join(filter(None, sentences))
