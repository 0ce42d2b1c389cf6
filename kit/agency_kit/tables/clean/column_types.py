"""Each column's rule, decided from the survey of all its cells."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from agency import Column, InputError, Table
from agency_kit.tables import dates, numbers
from agency_kit.tables.cells import plain, trimmed
from agency_kit.tables.clean.cell_counts import CellCounts, Count, survey
from agency_kit.tables.clean.rules import is_numeric, is_temporal, sql_type
from agency_kit.tables.headings import (
    is_east_asian,
    name_key,
    names_code,
    names_date,
    names_month,
    names_utc,
    names_whole_currency,
    names_year,
)
from agency_kit.tables.models import (
    Ask,
    CleanOptions,
    ColumnRule,
    DateOrder,
    DecimalMark,
    Doubt,
    DoubtKind,
)
from agency_kit.tables.months import month_number
from agency_kit.tables.read.stacking import as_text
from agency_kit.tables.sql import identifier, one_row, parquet_sql

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

# A column takes a type when this share of its filled cells has it.
_ENOUGH = 0.6
_CURRENCY_COLUMNS = ("currency", "currencycode", "ccy")
_MARKS: tuple[DecimalMark, ...] = ("point", "comma")


@dataclass
class ColumnDecision:
    """What was decided about one column."""

    rule: ColumnRule
    identifier: bool = False
    units: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def doubt(self, kind: DoubtKind, count: Count) -> None:
        if count:
            name, rows = self.rule.name, count.rows
            self.doubts.append(Doubt(kind=kind, column=name, rows=rows, examples=count.examples))


class Inference:
    """One file writes its numbers and dates one way, so its columns settle each other's doubts."""

    def __init__(self, db: Session, table: Table, options: CleanOptions, ask: Ask) -> None:
        self.db, self.table, self.options, self.ask = db, table, options, ask
        columns = dict(enumerate(table.columns))
        dated = {i for i, c in columns.items() if self._named_as_date(c.name)}
        written = [
            i
            for i, c in columns.items()
            if c.type == "VARCHAR" or (i in dated and is_numeric(c.type))
        ]
        self.surveys = survey(db, table, written, dated)
        self.kinds = {i: self._kind(columns[i], own) for i, own in self.surveys.items()}
        self._trials: dict[tuple[str, int], list[Any]] = {}

    def findings(self) -> list[ColumnDecision]:
        return [self._finding(i, column) for i, column in enumerate(self.table.columns)]

    def _named_as_date(self, name: str) -> bool:
        return names_date(name) or name_key(name) == name_key(self.options.date or "")

    def _is_code(self, name: str) -> bool:
        return names_code(name) and name_key(name) not in name_key(self.options.measure or "")

    def _kind(self, column: Column, own: CellCounts) -> str:
        filled, measure = own["filled"].rows, name_key(self.options.measure or "")
        if not filled:
            return "text"
        if own["date"].rows >= _ENOUGH * filled and (
            self._named_as_date(column.name) or not names_code(column.name)
        ):
            return "date"
        digits = own["digits"].rows
        padded = own["code"].rows > 0.02 * filled and digits >= _ENOUGH * filled
        if (padded or own["long"].rows >= _ENOUGH * filled) and name_key(
            column.name
        ) not in measure:
            return "code"
        if self._is_code(column.name) and (digits < filled or own["code"]):
            return "code"
        return "number" if own["number"].rows >= _ENOUGH * filled else "text"

    def _finding(self, position: int, column: Column) -> ColumnDecision:
        own, kind = self.surveys.get(position), self.kinds.get(position)
        if own is None or (column.type != "VARCHAR" and kind != "date"):
            return self._typed(column)
        if kind == "date":
            return self._dates(column, own)
        if kind == "number":
            return self._numbers(column, own)
        finding = self._text(column, own)
        if kind == "code":
            finding.identifier = True
            return finding
        typed = max(own["number"], own["date"], key=lambda count: count.rows)
        if typed.rows > 0.2 * own["filled"].rows:
            finding.doubt("mixed_types", typed)
        if not own.free_text:
            self._merge_spellings(finding, own)
        return finding

    def _typed(self, column: Column) -> ColumnDecision:
        """A column that its file typed."""
        finding = ColumnDecision(rule := ColumnRule(name=column.name, type="text"))
        if column.type == "BOOLEAN":
            rule.type = "boolean"
        elif is_temporal(column.type):
            rule.type = "date" if column.type == "DATE" else "timestamp"
            zoned = self.table.rows - column.missing if column.type.endswith("ZONE") else 0
            self._place_in_zone(finding, Count(zoned, ["UTC"]))
        elif is_numeric(column.type):
            whole, scale = self._size(column, finding)
            _set_size(rule, whole, scale)
            finding.identifier = self._is_code(column.name) and not scale
        return finding

    def _size(self, column: Column, finding: ColumnDecision) -> tuple[int, int]:
        """The digits before and after the point that hold every value of a typed column."""
        if column.type not in ("DOUBLE", "FLOAT"):
            ends = [(end or "0").lstrip("-").partition(".") for end in (column.min, column.max)]
            return max(len(whole) for whole, _, _ in ends), len(ends[0][2])
        cell, rows = identifier(column.name), parquet_sql(self.table.path)
        cell += "::VARCHAR::DOUBLE" if column.type == "FLOAT" else ""
        values = f"(SELECT {cell} AS x FROM {{}})"

        def misfits(scale: int) -> str:
            """Beyond the noise of binary arithmetic."""
            off = f"abs(x * 1e{scale} - round(x * 1e{scale}))"
            return f"count_if(abs(x) < 1e28 AND {off} > 1e{scale - 12} + abs(x) * 1e{scale - 15})"

        scales = range(numbers.MOST_PLACES + 1)
        tests = ", ".join(map(misfits, scales))
        sampled = one_row(self.db, f"SELECT {tests} FROM {values.format('sample')}")
        for scale in [s for s in scales if not sampled[s]] or [numbers.MOST_PLACES]:
            rounded, largest, unreadable = one_row(
                self.db,
                f"""SELECT {misfits(scale)}, max(abs(x)) FILTER (abs(x) < 1e28),
                    count_if(abs(x) >= 1e28 AND NOT isnan(x)) FROM {values.format(rows)}""",
            )
            if not rounded:
                break
        finding.doubt("rounded", Count(rounded or 0))
        finding.doubt("unreadable", Count(unreadable or 0))
        return len(f"{largest or 0:.0f}"), scale

    def _text(self, column: Column, own: CellCounts) -> ColumnDecision:
        forms = ["padded"] if own["padded"] else []
        return ColumnDecision(ColumnRule(name=column.name, type="text", forms=forms))

    @cached_property
    def _variants(self) -> dict[int, list[tuple[list[str], int]]]:
        """By column of words: sets of spellings, commonest first, and the rarer ones' rows."""
        worded = [position for position, kind in self.kinds.items() if kind == "text"]
        variants = defaultdict(list)
        for position, values, rows in self.db.execute(f"""
            SELECT position, list(value ORDER BY n DESC, value), sum(n) - max(n) FROM (
                SELECT position, {trimmed("cell")} AS value, sum(n) AS n FROM cells
                WHERE position IN {worded} AND cell = example AND strlen(cell) <= 120
                GROUP BY 1, 2)
            GROUP BY position, lower(regexp_replace(nfc_normalize(value), '[\\s\\pZ]+', ' ', 'g'))
            HAVING count(*) > 1 ORDER BY 2""").fetchall():
            variants[position].append((values, rows))
        return variants

    def _merge_spellings(self, finding: ColumnDecision, own: CellCounts) -> None:
        groups = self._variants[own.position]
        spellings = {other: usual for (usual, *others), _ in groups for other in others}
        finding.rule.spellings = spellings
        finding.doubt("spellings", Count(sum(rows for _, rows in groups), list(spellings)[:3]))

    def _numbers(self, column: Column, own: CellCounts) -> ColumnDecision:
        if own["either mark"] and _conflict(own["point"], own["comma"]):
            if self._not_needed(column, self.options.measure):
                return self._undecided(column, own, own["either mark"])
            one, other, doubtful_one = (own[key].examples[0] for key in (*_MARKS, "either mark"))
            raise InputError(
                f'Column "{column.name}" mixes decimal points ({one}) with decimal commas '
                f"({other}), so {doubtful_one} cannot be read. Write them all one way."
            )
        marks = _marks([own]) or _marks(self._of_kind("number"))
        mark = marks[0] if len(marks) == 1 else None
        if (doubtful := own["either mark"]) and self.options.decimal_mark:
            mark = mark if len(_marks([own])) == 1 else self.options.decimal_mark
        if doubtful and names_year(column.name) and doubtful.rows == own["number"].rows:
            mark = "point" if "," in doubtful.examples[0] else "comma"
        if doubtful and mark is None:
            mark = self._customary_mark(column, own)
        if doubtful and mark is None:
            if self._not_needed(column, self.options.measure):
                return self._undecided(column, own, doubtful)
            example = doubtful.examples[0].strip()
            question = (
                f'In column "{column.name}", {example} can be read in two ways. '
                "Is the decimal mark a point or a comma?"
            )
            mark = cast(DecimalMark, self.ask("decimal_mark", question, _MARKS))
        rule = ColumnRule(name=column.name, type="decimal", decimal_mark=mark or "point")
        # The survey read doubtful cells with a point, which may move their mark by three places.
        moved = 3 if doubtful and mark == "comma" else 0
        _set_size(rule, own.whole_digits + moved, self._scale(own) if moved else own.scale)
        rule.forms = ["plain"]
        if own["not plain"] or moved:
            kind = sql_type(rule)
            general = f"try_cast({numbers.number_text('text', mark or 'point')} AS {kind})"
            quick = {
                form: f"try_cast({sql} AS {kind})" for form, sql in numbers.QUICK_FORMS.items()
            }
            rule.forms, _ = self._forms(own, quick, general, ["formatted"])
        finding = ColumnDecision(rule, self._is_code(column.name), own.units)
        finding.doubt("unreadable", own["not number"])
        finding.doubt("rounded", own["rounded"])
        if len({_SAME_UNIT.get(unit, unit.lower()) for unit in own.units}) > 1:
            finding.doubt("mixed_units", Count(own["unit"].rows, own.units))
        return finding

    def _customary_mark(self, column: Column, own: CellCounts) -> DecimalMark | None:
        """Yen and won have no cents, and Chinese, Japanese and Korean have no decimal comma."""
        if is_east_asian(column.name):
            return "point"
        coded = [c for c in self.table.columns if name_key(c.name) in _CURRENCY_COLUMNS]
        stated = [code for c in coded if c.distinct == 1 for code in c.examples]
        if any(map(names_whole_currency, [column.name, *(own.units or stated)])):
            return "point" if "," in own["either mark"].examples[0] else "comma"
        return None

    def _scale(self, own: CellCounts) -> int:
        """The decimal places of a column with a decimal comma."""
        exact = f"try_cast({numbers.number_text('text', 'comma')} AS DECIMAL(38, 9))"
        value = f"if(point AND comma, {exact}, exact)::VARCHAR"
        places = f"max(length(rtrim(split_part({value}, '.', 2), '0')))"
        return int(
            one_row(self.db, f"SELECT {places} FROM cells WHERE position = {own.position}")[0]
        )

    def _dates(self, column: Column, own: CellCounts) -> ColumnDecision:
        order = None
        if "numeric" in own.forms:
            orders, needed = self._orders(own), not self._not_needed(column, self.options.date)
            day_first, month_first = own["only day-first"], own["only month-first"]
            mixed = _conflict(day_first, month_first) and "year-first" not in orders
            if mixed and needed:
                raise InputError(
                    f'Column "{column.name}" mixes day-first dates ({day_first.examples[0]}) with '
                    f"month-first dates ({month_first.examples[0]}). Write them all one way, such "
                    "as 2024-03-25, or name another column with -p date=."
                )
            if mixed or (len(orders) > 1 and not needed):
                return self._undecided(column, own, own["date"])
            order = orders[0]
            if len(orders) > 1:
                example = (own["either order"] or own["date"]).examples[0].strip()
                question = (
                    f'Every date in column "{column.name}", such as {example}, can be read '
                    f"{' or '.join(orders)}. Which is it?"
                )
                order = cast(DateOrder, self.ask("date_order", question, orders))
        rule = ColumnRule(
            name=column.name, type="timestamp", date_order=order, spellings=own.months
        )
        general = dates.timestamp("text", own.forms, order, own.months)
        rule.forms, unread = self._forms(own, dates.QUICK_FORMS, general, own.forms)
        rule.type = "timestamp" if own["timed"] else "date"
        finding = ColumnDecision(rule)
        finding.doubt("unreadable", unread)
        finding.doubt("serial_dates", own["serial"])
        counted = any(form.startswith("unix") for form in own.forms)
        if counted and self.options.timezone:
            rule.type, rule.timezone = "timestamp", self.options.timezone
        self._place_in_zone(finding, own["zone"])
        return finding

    def _place_in_zone(self, finding: ColumnDecision, zoned: Count) -> None:
        rule, zone = finding.rule, self.options.timezone
        if zone is None:
            finding.doubt("time_zone", zoned)
        elif rule.type == "timestamp":
            rule.stored_in = self.options.stored_in or ("UTC" if names_utc(rule.name) else None)
            if zoned or rule.stored_in:
                rule.timezone = zone

    def _orders(self, own: CellCounts) -> list[DateOrder]:
        """The orders that remain possible and would give different dates."""
        orders, given = _fitting(own), self.options.date_order
        if given and own.orders[given][0] == own.orders[orders[0]][0]:
            return [given]
        if orders == ["day-first", "month-first"] and not own["either order"]:
            return orders[:1]
        others = (_fitting(s) for s in self._of_kind("date") if "numeric" in s.forms)
        settled = {fitting[0] for fitting in others if len(fitting) == 1}
        if len(settled) == 1 and settled <= set(orders):
            return list(settled)
        return self._by_month_column(own, orders) or orders

    def _by_month_column(self, own: CellCounts, orders: list[DateOrder]) -> list[DateOrder]:
        """The one order, if any, that puts each sampled date in the month written beside it."""
        column = self.table.columns[own.position]
        beside = [c for c in self.table.columns if c is not column and names_month(c.name)]
        if len(orders) < 2 or not beside:
            return []
        months = (f"month({dates.timestamp('text', ['numeric'], o, {})})" for o in orders)
        pairs = self.db.execute(f"""
            SELECT named, {", ".join(months)} FROM (
                SELECT DISTINCT {plain(as_text(column.name, column.type))} AS text,
                    trim({identifier(beside[0].name)}::VARCHAR) AS named FROM sample)
            WHERE named IS NOT NULL""").fetchall()
        fitting = [
            order
            for i, order in enumerate(orders)
            if all(
                read[i] == (int(named) if named.isdecimal() else month_number(named))
                for named, *read in pairs
                if any(read)
            )
        ]
        return fitting if len(fitting) == 1 else []

    def _forms(
        self, own: CellCounts, quick: dict[str, str], general: str, forms: list[str]
    ) -> tuple[list[str], Count]:
        """`forms`, after the cheap reading that agrees with them on the most cells, if any.

        With them come the cells that they cannot read.
        """
        if (general, own.position) not in self._trials:
            self._try_readings(own, quick, general)
        unread, examples, readable, *counts = self._trials[general, own.position]
        count, name = max(zip(counts, quick, strict=True), key=lambda pair: pair[0])
        chosen = forms if not count else [name] if count == readable else [name, *forms]
        return chosen, Count(unread or 0, examples or [])

    def _try_readings(self, own: CellCounts, quick: dict[str, str], general: str) -> None:
        """On all columns that are written like this one, since the query is slow to prepare."""

        def writing(each: CellCounts) -> tuple[object, ...]:
            return set(each.forms), each.months, each.scale, bool(each["not plain"])

        kind = self.kinds[own.position]
        alike = [each.position for each in self._of_kind(kind) if writing(each) == writing(own)]
        readings = ", ".join(reading.format("cell") for reading in quick.values())
        agreed = ", ".join(
            f"if(bool_or({r} IS NOT NULL AND {r} IS DISTINCT FROM value), 0, count({r}))"
            for r in (f"readings[{i + 1}]" for i in range(len(quick)))
        )
        unread = "FILTER (NOT blank AND value IS NULL)"
        own_cells = f"(FROM cells WHERE position IN {alike})"
        for position, *trial in self.db.execute(f"""
            SELECT position, sum(n) {unread}, min(left(example, 60), 3) {unread}, count(value),
                {agreed}
            FROM {own_cells} JOIN (
                SELECT cell, {general} AS value, [{readings}] AS readings
                FROM (SELECT DISTINCT cell, text FROM {own_cells})) USING (cell)
            GROUP BY position""").fetchall():
            self._trials[general, position] = trial

    def _of_kind(self, kind: str) -> list[CellCounts]:
        return [own for position, own in self.surveys.items() if self.kinds[position] == kind]

    def _not_needed(self, column: Column, chosen: str | None) -> bool:
        """Whether the user chose other columns, and those exist."""
        key = name_key(chosen or "")
        exists = any(name_key(other.name) in key for other in self.table.columns)
        return exists and name_key(column.name) not in key

    def _undecided(self, column: Column, own: CellCounts, cells: Count) -> ColumnDecision:
        finding = self._text(column, own)
        finding.doubt("ambiguous", cells)
        return finding


_SAME_UNIT = {"€": "eur", "£": "gbp", "$": "usd", "US$": "usd", "R$": "brl", "₹": "inr"}
_SAME_UNIT |= dict.fromkeys(("¥", "￥", "元", "¥元", "￥元", "RMB"), "cny")


def _marks(surveys: list[CellCounts]) -> list[DecimalMark]:
    return [mark for mark in _MARKS if any(own[mark] for own in surveys)]


def _conflict(one: Count, other: Count) -> bool:
    """Whether two conventions are in use. A rare misfit is only a typing error."""
    return min(one.rows, other.rows) > 0.02 * (one.rows + other.rows)


def _fitting(own: CellCounts) -> list[DateOrder]:
    """The orders that read the most cells.

    15/03/24 can always be 2015 too, so year-first counts only where it keeps the dates closer.
    """
    most = max(rows for rows, _ in own.orders.values())
    spans = {order: span for order, (rows, span) in own.orders.items() if rows == most}
    closest = min((span for order, span in spans.items() if order != "year-first"), default=None)
    return [
        o for o, span in spans.items() if o != "year-first" or closest is None or span < closest
    ]


def _set_size(rule: ColumnRule, whole_digits: int, scale: int) -> None:
    rule.scale, rule.digits = scale, 18 if whole_digits + scale <= 18 else 38
    rule.type = "integer" if not scale and rule.digits == 18 else "decimal"
