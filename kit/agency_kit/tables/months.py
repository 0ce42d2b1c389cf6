"""Month names in common languages. scripts/month_names.py writes months.json."""

import json
import unicodedata
from functools import cache
from pathlib import Path


def month_number(name: str) -> int | None:
    """1 to 12 for `March`, `mar.`, `FEV`, `März`, `3月` or `三月`; None for anything else."""
    return _numbers().get(folded(name))


def folded(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(c for c in letters if c.isalnum()).removesuffix("份").lstrip("0")


@cache
def _numbers() -> dict[str, int]:
    months = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return {name: number for number, names in enumerate(months, 1) for name in names}
