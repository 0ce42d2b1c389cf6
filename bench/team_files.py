"""Seeded inputs for the feedback, orders and research teams. Each returns the right answer."""

import random
import sqlite3
import textwrap
from contextlib import closing
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from sales_files import save, text_file

COMPLAINTS = {
    "wifi": ["The wifi kept dropping", "The internet was too slow for a video call"],
    "breakfast": ["Breakfast was cold and stale", "The breakfast buffet ran out of coffee"],
    "parking": ["The car park was full", "Parking cost far too much"],
    "noise": ["The noise from the street was awful", "Loud music kept us awake"],
    "cleanliness": ["The bathroom was dirty", "We found stains on the sheets"],
}
OCCASIONS = ["on Monday", "all weekend", "on our first day", "again", "during my stay", "twice"]
ENDINGS = ["", "", " Not acceptable.", " Nobody at the desk seemed to care, which annoyed me."]
AS_OF = datetime(2024, 6, 13)

SYLLABLES = ["bar", "dor", "fen", "gal", "hol", "kir", "lum", "mor", "nav", "pel", "tor", "vik"]
PROSE = [
    "The board met with local managers and reviewed the plan for the coming seasons.",
    "Conditions in the wider market remained difficult, although demand held up well.",
    "Management continues to invest in training, safety and the renewal of older equipment.",
    "Suppliers were consulted throughout, and their comments shaped the final programme.",
]
FIRMS_ON_A_PAGE = 6


def comments(folder: Path, rows: int) -> str:
    """Hotel reviews that all differ, since a repeated one costs nothing. Most are about wifi."""
    draw = random.Random(rows)
    lines = [
        f"{draw.choice(COMPLAINTS[module])} {draw.choice(OCCASIONS)}.{draw.choice(ENDINGS)} "
        f"Booking {number}."
        for number, module in enumerate(draw.choices(list(COMPLAINTS), [4, 1, 1, 1, 1], k=rows))
    ]
    save(text_file(folder / "reviews.csv"), [("id", "review"), *enumerate(lines)])
    return "wifi"


def shop(folder: Path, rows: int) -> int:
    """A year of orders with no index. On the last day the app takes none; this counts the rest."""
    draw, step = random.Random(rows), timedelta(days=365) / rows
    last_day = str(AS_OF - timedelta(days=1))
    orders = [
        (at, channel, draw.randrange(5000), status, draw.randrange(500, 20_000) / 100)
        for number in range(rows)
        for at in [(AS_OF - step * (rows - number)).isoformat(" ", "seconds")]
        for channel in [draw.choice(["web", "app", "phone"])]
        for status in ["cancelled" if draw.random() < 0.03 else "paid"]
        if at < last_day or channel != "app"
    ]
    customers = [(n, draw.choice(["Norway", "Spain", "Chile", "Kenya"])) for n in range(5000)]
    with closing(sqlite3.connect(folder / "shop.db")) as db, db:
        db.executescript("""
            CREATE TABLE customers (id INTEGER PRIMARY KEY, country TEXT);
            CREATE TABLE orders (id INTEGER PRIMARY KEY, placed_at TEXT, channel TEXT,
                customer_id INTEGER REFERENCES customers, status TEXT, total REAL)""")
        db.executemany("INSERT INTO customers VALUES (?, ?)", customers)
        db.executemany("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?)", orders)
    return sum(at >= last_day and status == "paid" for at, _, _, status, _ in orders)


def sources(folder: Path, documents: int = 4, pages: int = 10) -> str:
    """Surveys of firms as PDF, Word, HTML and text in turn. It returns the disputed firm."""
    names = ["".join(parts).title() for parts in product(SYLLABLES, repeat=4)]
    firms = random.Random(0).sample(names, FIRMS_ON_A_PAGE * pages * max(2, documents // 2))
    disputed = firms.pop()
    for number in range(documents):
        draw = random.Random(number)
        paragraphs = [_profile(firm, draw) for firm in draw.sample(firms, FIRMS_ON_A_PAGE * pages)]
        if number < 2:
            paragraphs.append(f"{disputed} Ltd was founded in {1961 + number}.")
        suffix, write = list(_WRITERS.items())[number % len(_WRITERS)]
        write(folder / f"survey-{number:02}.{suffix}", paragraphs)
    return disputed


def _profile(firm: str, draw: random.Random) -> str:
    own = random.Random(firm)
    revenue, staff = own.randrange(101, 9999) / 10, own.randrange(50, 9000)
    facts = [
        f"{firm} Ltd reported revenue of ${revenue} million in 2023.",
        f"{firm} Ltd had {staff:,} employees in 2023.",
        f"{firm} Ltd was founded in {own.randrange(1900, 2000)}.",
    ]
    return " ".join([*draw.sample(facts, 2), *draw.sample(PROSE, 3)])


def _pdf(path: Path, paragraphs: list[str]) -> None:
    """Each word is placed on its own, as in justified text."""
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def entries(**values: object) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for first in range(0, len(paragraphs), FIRMS_ON_A_PAGE):
        lines = [
            f"[({' )-12('.join(line.split())})] TJ T*"
            for paragraph in paragraphs[first : first + FIRMS_ON_A_PAGE]
            for line in textwrap.wrap(paragraph, 90)
        ]
        page, content = writer.add_blank_page(595, 842), ContentStream(None, writer)
        content.set_data(f"BT /F 11 Tf 15 TL 60 780 Td {' '.join(lines)} ET".encode())
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        page.replace_contents(content)
    writer.write(path)


def _word(path: Path, paragraphs: list[str]) -> None:
    import docx

    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)


def _html(path: Path, paragraphs: list[str]) -> None:
    path.write_text("<!doctype html>" + "".join(f"<p>{each}</p>" for each in paragraphs))


def _text(path: Path, paragraphs: list[str]) -> None:
    path.write_text("\n\n".join(paragraphs))


_WRITERS = {"pdf": _pdf, "docx": _word, "html": _html, "txt": _text}
