"""Whom a sentence cites for what it says."""

import re
from functools import cache

from agency_kit.texts import texts


def find_citations(text: str) -> list[re.Match[str]]:
    """Each match spans the attribution, and its group `cited` the name."""
    found = (match for form in _forms() for match in form.finditer(text))
    return sorted(found, key=re.Match.start)


@cache
def _forms() -> list[re.Pattern[str]]:
    name = r"(?P<cited>(?:[A-Z][\w&.’'-]*(?: (?:of|for|and|&))? ){0,5}[A-Z][\w&’'-]*)"
    chinese = r"(?P<cited>[A-Za-z\u3400-\u9fff]{2,16}?)"
    forms = texts(__file__, "lexicon.toml")["citations"]
    return [re.compile(form.replace("NAME", name).replace("名称", chinese)) for form in forms]
