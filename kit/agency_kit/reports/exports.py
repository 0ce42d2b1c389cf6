"""The cells of a report's CSV files: plain numbers and text."""

import re
from collections.abc import Sequence
from decimal import Decimal

from agency_kit.facts.claims import PLACEHOLDER, Claims, TemplateError, style_of
from agency_kit.facts.definitions import TEXT_KINDS
from agency_kit.facts.wording import rounded
from agency_kit.reports.documents import Export

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def exported(export: Export, claims: Claims) -> tuple[list[str], Sequence[Sequence[object]]]:
    """Its header and its cells."""
    if not export.answer:
        header = list(map(claims.fill, export.header))
        return header, [[_cell(cell, claims) for cell in row] for row in export.rows]
    if twice := claims.sheet.cross_checked.get(export.answer):
        cells = [[Decimal(c) if c and _NUMBER.fullmatch(c) else c for c in r] for r in twice.rows]
        return list(twice.header), cells
    if not (claims.described and (answer := claims.sheet.answers.get(export.answer))):
        raise TemplateError(
            f'{export.name} holds the answer "{export.answer}", which is not there.'
        )
    return claims.described.headings(answer), claims.described.cells(answer)


def _cell(template: str, claims: Claims) -> object:
    found = PLACEHOLDER.fullmatch(template)
    if not found or found[2] or (fact := claims.fact(found[1])).kind in TEXT_KINDS:
        return claims.fill(template)
    if style_of(fact) == "verdict":
        return bool(fact.sign)
    if fact.value is None or fact.kind in ("first", "last"):
        return fact.value
    number = Decimal(fact.value)
    if style_of(fact) == "count":
        return number
    if claims.described and style_of(fact) == "amount":
        # A total keeps its own places. A fraction that is shown as percent needs two more.
        exact = fact.kind in ("value", "difference") and number == rounded(number, 10)
        places = 10 if exact else 4 if claims.measure(fact).unit == "%" else 2
        number = rounded(number, places)
        return rounded(number, 2) if rounded(number, 2) == number else number.normalize()
    cents = rounded(number, 2)
    return number.normalize() if fact.kind in ("sum", "difference") and cents != number else cents
