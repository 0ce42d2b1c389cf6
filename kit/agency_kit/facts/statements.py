"""For readers: the SQL behind each figure about described data, in its source's dialect."""

from agency_kit.dataset.sql.connection import relations_of
from agency_kit.dataset.sql.resolved import Resolved
from agency_kit.facts.definitions import FactSheet
from agency_kit.metrics.statements import Selection, Statement
from agency_kit.metrics.totals import batches

_MOST_FACTS = 1000


def statements_of(sheet: FactSheet) -> dict[str, str]:
    """By id, the statements that give a figure's aggregates, and then those of its base or whole.

    An answer has its statements with it, and a formula has none.
    """
    assert sheet.described
    resolved, relations, found = Resolved(sheet.described), relations_of(sheet.described), {}
    kinds = ("value", "difference", "change", "share")
    facts = {
        n: f for n, f in sheet.facts.items() if f.kind in kinds and not (f.answer or f.attachment)
    }
    for name, fact in list(facts.items())[:_MOST_FACTS]:
        tests = fact.among + fact.where
        terms = [(fact.measure, tests, fact.span)]
        if fact.kind == "share":
            terms.append(
                (fact.measure, fact.among, None if fact.all_time else fact.base or fact.span)
            )
        elif fact.kind != "value":
            terms.append((fact.against or fact.measure, tests, fact.base or fact.span))
        found[name] = ";\n".join(
            Statement(
                resolved, relations, batch, Selection((), own, span, fact.time, fact.all_rows)
            ).text
            for metric, own, span in terms
            for batch in batches(resolved, list(dict.fromkeys(resolved.metric(metric).aggregates)))
        )
    return found
