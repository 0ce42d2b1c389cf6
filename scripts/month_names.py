"""Writes the month names that tables may use. Loading them from Babel would slow each command."""

import json
from pathlib import Path

from babel import Locale

from agency_kit.tables.months import folded

FILE = Path(__file__).resolve().parents[1] / "kit/agency_kit/tables/months.json"
# In order of precedence, should two languages use one word for different months.
LANGUAGES = "en zh es pt fr de it nl ru ja ko tr pl sv da nb fi cs ro hu el id uk vi ar hi th"
ALSO = {"sept": 9, "mrz": 3}


def main() -> None:
    names: dict[str, int] = {}
    for language in LANGUAGES.split():
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in Locale(language).months[context][width].items():
                    if not (key := folded(name)).isdigit():
                        names.setdefault(key, number)
    names = ALSO | names
    months = [sorted(key for key in names if names[key] == month) for month in range(1, 13)]
    lines = ",\n".join(json.dumps(month, ensure_ascii=False) for month in months)
    FILE.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
