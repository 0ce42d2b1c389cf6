"""Writes a checked expression for one database, so that it means the same on all four."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import cache, reduce
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlglot import exp

from agency import InputError
from agency_kit.dataset.models import Source, SourceColumn
from agency_kit.dataset.sql.expressions import COMPARISONS, TIME_PARTS, check_expression
from agency_kit.spans import DAY, REAL_DAYS
from agency_kit.tables.models import ColumnType
from agency_kit.texts import texts
from agency_kit.tools.sql import dialects as spelling

NUMBERS, TIMES = ("integer", "decimal"), ("date", "timestamp")
_PER_SECOND = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)
_CASTS: dict[ColumnType, set[exp.DType]] = {
    "boolean": {exp.DType.BOOLEAN},
    "date": {exp.DType.DATE},
    "timestamp": {exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME},
    "integer": exp.DataType.INTEGER_TYPES,
    "decimal": exp.DataType.REAL_TYPES,
    "text": exp.DataType.TEXT_TYPES,
}
_LONGEST = 500_000
_ZONES_APART = timedelta(days=2)


class Sql(NamedTuple):
    """An expression that needs no brackets. NULL has no type; `constant` is a text's own value."""

    text: str
    type: ColumnType | None
    constant: str | None = None
    written: str | None = None
    """For a time that SQLite holds as text, its cell, which starts with about the same day."""

    def __str__(self) -> str:
        return self.text


class Writer:
    """Columns are written under their table's name, typed, and in the calendar's zone."""

    def __init__(self, sources: Mapping[str, Source], timezone: str | None = None) -> None:
        self._sources, self._zone = sources, timezone or "UTC"
        self.dialect = next(iter(sources.values())).dialect
        forms = texts(__file__, "dialects.toml")
        self._forms: dict[str, str] = forms["duckdb"] | forms[self.dialect]

    def name(self, *parts: str) -> str:
        return ".".join(spelling.identifier(self.dialect, part) for part in parts)

    def form(self, key: str, type: ColumnType | None, *arguments: object) -> Sql:
        """One of dialects.toml."""
        if len(text := self._forms[key].format(*arguments)) > _LONGEST:
            raise InputError("An expression grows too long in this database's SQL. Simplify it.")
        return Sql(text, type)

    def value(self, text: str, type: ColumnType | None) -> Sql:
        """A user's text as a literal of a type. A time keeps a time of day if it has one."""
        try:
            if type in NUMBERS:
                if not (number := Decimal(text)).is_finite() or abs(number.adjusted()) > 37:
                    raise ValueError(text)
                return Sql(spelling.literal(self.dialect, number), "decimal")
            if type == "boolean":
                return Sql(str(_TRUTHS[text.lower()]).upper(), type)
            if type in TIMES:
                at = datetime.fromisoformat(text).replace(tzinfo=None)
                if type == "date" and at.time() == datetime.min.time():
                    return self.day(at.date())
                return self.form("timestamp literal", "timestamp", f"'{at.isoformat(' ')}'")
        except (ValueError, KeyError, InvalidOperation):
            kind, example = ("date", "2024-03-31") if type in TIMES else ("number", "1200.5")
            kind, example = ("yes or no", "true") if type == "boolean" else (kind, example)
            raise InputError(f'"{text}" is no {kind}. Write one such as {example}.') from None
        return Sql(spelling.literal(self.dialect, text), "text", text)

    def day(self, day: date) -> Sql:
        return self.form("date literal", "date", f"'{day.isoformat()}'")

    def cast(self, value: Sql, to: ColumnType | None) -> Sql:
        given = value.type
        if given is None or to in (None, given) or (given, to) == ("integer", "decimal"):
            return value._replace(type=to or given)
        if value.constant is not None:
            return self.value(value.constant, to)
        if given == "text":
            return self.form(f"text to {to}", to, value)
        if given == "boolean" and to not in TIMES:
            yes, no = ("'true'", "'false'") if to == "text" else (1, 0)
            return Sql(f"CASE WHEN {value} THEN {yes} WHEN NOT {value} THEN {no} END", to)
        if to == "boolean" and given in NUMBERS:
            return Sql(f"({value} <> 0)", to)
        if (
            to == "text"
            or (given in TIMES and to in TIMES)
            or (given, to) == ("decimal", "integer")
        ):
            return self.form(f"to {to}", to, value)
        raise InputError(f"An expression takes a {given} for a {to}. Correct it.")

    def alike(self, *values: Sql) -> list[Sql]:
        """In one type, to be compared or chosen between. A text literal takes the others' type."""
        types = {value.type for value in values if value.constant is None} - {None}
        widest: tuple[ColumnType, ...] = ("timestamp", "date", "decimal", "integer", "boolean")
        common: ColumnType = next((each for each in widest if each in types), "text")
        cast = [self.cast(value, common) for value in values]
        return self.alike(*cast) if common == "date" and _any(cast, "timestamp") else cast

    def time(self, value: Sql) -> Sql:
        return value if value.type in TIMES else self.cast(value, "timestamp")

    def between(self, time: Sql, start: date, end: date) -> str:
        """From one day up to another. A cell's text is tested first, so that an index serves."""
        low, high = (self.value(str(day), time.type) for day in (start, end))
        test = f"{time} >= {low} AND {time} < {high}"
        if not time.written or start <= REAL_DAYS.start:
            return test
        low, high = self.day(start - _ZONES_APART), self.day(end + _ZONES_APART)
        return f"{time.written} >= {low} AND {time.written} < {high} AND {test}"

    def if_real(self, time: Sql, value: Sql) -> Sql:
        """Null where the time is a placeholder, such as 1900-01-01. `value` is made of the time."""
        # A cell's text tells that too, and costs less than reading it twice more.
        test = Sql(time.written, "date") if time.written else time
        real = self.between(test, REAL_DAYS.start, REAL_DAYS.end + DAY)
        return Sql(f"CASE WHEN {real} THEN {value} END", value.type)

    def number(self, value: Sql) -> Sql:
        if value.type in NUMBERS:
            return value
        return self.cast(value, "integer" if value.type == "boolean" else "decimal")

    def part(self, part: str, value: Sql) -> Sql:
        time = self.cast(value, "timestamp") if part == "hour" else self.time(value)
        return self.form(part, "integer", time)

    def like(self, value: Sql, pattern: Sql) -> Sql:
        return self.form("like", "boolean", self.lower(value), self.lower(pattern))

    def lower(self, value: Sql) -> Sql:
        if value.constant is not None and value.constant.isascii():
            return self.value(value.constant.lower(), "text")
        return self.form("lower", "text", self.cast(value, "text"))

    def joined(self, values: Sequence[Sql]) -> Sql:
        pieces = (self.cast(value, "text") for value in values)
        return reduce(lambda a, b: self.form("join", "text", a, b), pieces)

    def column(self, table: str, name: str, cell: str = "") -> Sql:
        """`cell` stands in for the column under its table's name."""
        source = self._sources[table]
        column, cell = source.column(name), cell or self.name(table, name)
        if source.file:
            return Sql(cell, column.type)
        if column.type in TIMES and column.stored != "native":
            time = self.cast(self._stored_time(column, cell), column.type)
            as_text = (self.dialect, column.stored) == ("sqlite", "text")
            return time._replace(written=cell) if as_text else time
        if column.stored == "text":
            return self.cast(self.form("stored text", "text", cell), column.type)
        if column.type == "timestamp" and column.zone and self.dialect == "sqlite":
            return self._stored_time(column.model_copy(update={"stored": "text"}), cell)
        value = self.form(f"stored {column.type}", column.type, cell)
        return self._moved(value, column.zone) if column.type == "timestamp" else value

    def _stored_time(self, column: SourceColumn, cell: str) -> Sql:
        if column.stored == "text":
            bare = self.dialect == "sqlite"  # its date functions take any cell
            text = Sql(cell, "text") if bare else self.form("stored text", "text", cell)
            if not column.zone or column.type == "date":
                return self.cast(text, column.type)
            zoned = self._moved(self.form("text to utc", "timestamp", text), "UTC")
            plain = self._moved(self.cast(text, "timestamp"), column.zone)
            names_one = self.form("names a zone", "boolean", text)
            return Sql(f"CASE WHEN {names_one} THEN {zoned} ELSE {plain} END", "timestamp")
        if column.stored == "yyyymmdd":
            digits = self.form("stored text", "text", cell)
            parts = (f"SUBSTR({digits}, {at}, {size})" for at, size in ((1, 4), (5, 2), (7, 2)))
            return self.form("make date", "date", *(self.number(Sql(p, "text")) for p in parts))
        number = self.form("stored decimal", "decimal", cell)
        seconds = f"ROUND(({number} - 2440587.5) * 86400)"
        if column.stored != "julian":
            seconds = f"({number} / {_PER_SECOND[column.stored]})"
        return self._moved(self.form("seconds to timestamp", "timestamp", seconds), column.zone)

    def _moved(self, time: Sql, zone: str | None) -> Sql:
        if not zone or zone == self._zone:
            return time
        if "move by offsets" in self._forms:
            changes, offsets = (", ".join(map(str, each)) for each in _offsets(zone, self._zone))
            return self.form("move by offsets", "timestamp", time, changes, offsets)
        zones = (self.value(each, "text") for each in (zone, self._zone))
        return self.form("move zone", "timestamp", time, *zones)

    def write(self, node: exp.Expr) -> Sql:
        if isinstance(node, exp.Column):
            return self.column(node.table, node.name)
        if isinstance(node, exp.Literal):
            if node.is_string:
                return self.value(node.name, "text")
            return Sql(f"{Decimal(node.name):f}", "integer" if node.name.isdigit() else "decimal")
        if isinstance(node, exp.Null):
            return Sql("NULL", None)
        if isinstance(node, exp.Boolean):
            return Sql(str(node.this).upper(), "boolean")
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node)
        children = {
            key: [self.write(each) for each in (child if isinstance(child, list) else [child])]
            for key in node.arg_types
            if isinstance(child := node.args.get(key), exp.Expr | list)
            and key not in ("to", "unit")
        }
        given = [each for child in children.values() for each in child]
        if own := self._of_numbers(node, given) or self._of_times(node, given):
            return own
        return self._of_texts(node, given) or self._standard(node, children, given)

    def _of_numbers(self, node: exp.Expr, given: list[Sql]) -> Sql | None:
        if not isinstance(
            node, exp.Binary | exp.Unary | exp.Abs | exp.Round | exp.Floor | exp.Ceil
        ):
            return None
        sign = {"add": "+", "sub": "-"}.get(node.key)
        if sign and given[0].type == "date":
            if given[1].type == "integer":
                return self.form("add days", "date", given[0], f"({sign}{given[1]})")
            if sign == "-" and given[1].type == "date":
                return self.form("days between", "integer", given[1], given[0])
        forms = {exp.Mul: "multiply", exp.Div: "divide", exp.Mod: "remainder", exp.Floor: "floor"}
        if not (sign or isinstance(node, (*forms, exp.Neg, exp.Abs, exp.Round, exp.Ceil))):
            return None
        first, *rest = numbers = [self.number(each) for each in given]
        wide = isinstance(node, exp.Div) or _any(numbers, "decimal")
        kind: ColumnType = "decimal" if wide else "integer"
        match node:
            case exp.Add() | exp.Sub():
                return Sql(f"({first} {sign} {rest[0]})", kind)
            case exp.Neg():
                return Sql(f"(- {first})", kind)
            case exp.Abs():
                return Sql(f"ABS({first})", kind)
            case exp.Round():
                return self.form("round", kind, first, rest[0] if rest else 0)
            case exp.Ceil():
                return Sql(f"(- {self.form('floor', kind, f'(- {first})')})", kind)
        return self.form(forms[type(node)], kind, *numbers)

    def _of_times(self, node: exp.Expr, given: list[Sql]) -> Sql | None:
        if part := TIME_PARTS.get(type(node)):
            return self.part(part, given[0])
        unit = node.text("unit").lower().removesuffix("s")
        match node:
            case exp.Date():
                return self.cast(given[0], "date")
            case exp.DateFromParts() if len(given) == 3:
                return self.form("make date", "date", *map(self.number, given))
            case exp.TimestampTrunc() | exp.DateTrunc() if unit == "day":
                return self.cast(given[0], "date")
            case exp.TimestampTrunc() | exp.DateTrunc() if unit in ("week", *_MONTHS):
                return self.form(f"start of {unit}", "date", self.time(given[0]))
            case exp.DateDiff() if unit == "day":
                return self.form(
                    "days between", "integer", *(self.cast(t, "date") for t in given[::-1])
                )
            case exp.DateDiff() if unit in _SECONDS or unit in _MONTHS:
                end, start = (self._units(self.time(each), unit) for each in given)
                return Sql(f"({end} - {start})", "integer")
            case exp.DateDiff() | exp.TimestampTrunc() | exp.DateTrunc() | exp.DateFromParts():
                raise InputError(
                    f"`{node.sql('duckdb')}` cannot be used. date_diff takes second, minute, hour, "
                    "day, month, quarter or year, and date_trunc day, week or a longer unit."
                )
        return None

    def _units(self, time: Sql, unit: str) -> Sql:
        """Whole ones since a fixed time, as date_diff counts the boundaries that are crossed."""
        if unit in _MONTHS:
            count = f"({self.part('year', time)} * 12 + {self.part('month', time)} - 1)"
        else:
            count = self.form("seconds", "integer", self.cast(time, "timestamp")).text
        if (size := (_SECONDS | _MONTHS)[unit]) == 1:
            return Sql(count, "integer")
        return self.form("floor", "integer", self.form("divide", "decimal", count, size))

    def _of_texts(self, node: exp.Expr, given: list[Sql]) -> Sql | None:
        match node:
            case exp.Paren() | exp.Try():
                return given[0]
            case exp.RegexpExtract():
                if self.dialect != "duckdb":
                    raise InputError("regexp_extract works only on files. Use substring or like.")
                return Sql(f"REGEXP_EXTRACT({', '.join(map(str, given[:3]))})", "text")
            case exp.Cast():
                to = next((name for name, kinds in _CASTS.items() if node.to.this in kinds), None)
                if to is None:
                    raise InputError(f"Nothing can be cast to {node.to}. Use {', '.join(_CASTS)}.")
                return self.cast(given[0], to)
            case exp.Like() | exp.ILike():
                test = self.like(*given)
                return Sql(f"(NOT {test})", "boolean") if node.args.get("negate") else test
            case exp.Contains():
                return self.form("contains", "boolean", *(self.cast(v, "text") for v in given[:2]))
            case exp.DPipe():
                return self.joined(given)
            case exp.Lower():
                return self.lower(given[0])
            case exp.Upper():
                return self.form("upper", "text", self.cast(given[0], "text"))
            case exp.Left():
                return Sql(f"SUBSTR({self.cast(given[0], 'text')}, 1, {given[1]})", "text")
            case exp.Greatest() | exp.Least():
                return reduce(lambda a, b: self.form(node.key, a.type, a, b), self.alike(*given))
        return None

    def _choice(self, node: exp.Expr) -> Sql:
        case = isinstance(node, exp.Case)
        branches = node.args["ifs"] if case else [node]
        tests = [each.this for each in branches]
        if case and node.this:
            tests = [exp.EQ(this=node.this.copy(), expression=test.copy()) for test in tests]
        last = node.args.get("default" if case else "false") or exp.Null()
        *values, other = self.alike(*map(self.write, [*(b.args["true"] for b in branches), last]))
        whens = (f"WHEN {self.test(t)} THEN {v}" for t, v in zip(tests, values, strict=True))
        return Sql(f"CASE {' '.join(whens)} ELSE {other} END", other.type)

    def test(self, node: exp.Expr) -> Sql:
        return self.cast(self.write(node), "boolean")

    def _standard(self, node: exp.Expr, children: dict[str, list[Sql]], given: list[Sql]) -> Sql:
        """What sqlglot writes, over arguments that are written already."""
        kind: ColumnType | None = "boolean"
        if isinstance(node, (*COMPARISONS, exp.Coalesce, exp.Nullif)):
            given = self.alike(*given)
            kind = "boolean" if isinstance(node, COMPARISONS) else given[0].type
        elif isinstance(node, exp.And | exp.Or | exp.Not):
            given = [self.cast(each, "boolean") for each in given]
        elif not isinstance(node, exp.Is):
            given[0] = self.cast(given[0], "text")
            kind = "integer" if isinstance(node, exp.Length) else "text"
        arguments, written = dict(node.args), iter(given)
        for key, child in children.items():
            nodes = [exp.Var(this=next(written).text) for _ in child]
            arguments[key] = nodes if isinstance(node.args[key], list) else nodes[0]
        text = type(node)(**arguments).sql(spelling.SQLGLOT[self.dialect], copy=False)
        return Sql(f"({text})", kind)


def row_sql(sql: str, source: Source, timezone: str | None = None, table: str = "t") -> str:
    """An expression over one source, which the query must name `table`."""
    tree = check_expression(sql, {table: [column.name for column in source.columns]})
    return Writer({table: source}, timezone).write(tree).text


def _any(values: Sequence[Sql], type: ColumnType) -> bool:
    return any(value.type == type for value in values)


@cache
def _offsets(zone: str, to: str) -> tuple[list[int], list[int]]:
    """When the gap between two zones' clocks changes, by the first's, and each gap. In seconds."""
    epoch, own, other = datetime(1970, 1, 1), ZoneInfo(zone), ZoneInfo(to)

    def gap(seconds: int) -> int:
        wall = epoch + timedelta(seconds=seconds)
        there = wall.replace(tzinfo=own).astimezone(UTC).astimezone(other)
        return int((there.replace(tzinfo=None) - wall).total_seconds())

    changes, gaps, step = [0], [gap(0)] * 2, 2**18
    for low in range(0, 80 * 365 * 86400, step):
        while gap(high := low - low % step + step) != gaps[-1]:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if gap(middle) == gaps[-1] else (low, middle)
            changes.append(high)
            gaps.append(gap(high))
            if not (low := high) % step:
                break
    return changes, gaps
