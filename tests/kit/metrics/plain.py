"""Random tables and queries, and their answers worked out one row at a time without SQL."""

import operator
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from statistics import mean, median
from zoneinfo import ZoneInfo

from agency_kit.metrics import Query, Split
from agency_kit.spans import Span, earlier, period_of

TEXTS = ["a", "A", "ä", "o'b\\", "茶", "5%"]
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def lifted(function):
    return lambda *values: None if None in values else function(*values)


# SQL, the columns that it takes, and the same in Python.
NUMBERS = [
    ("{0}.n", ["n"], lambda n: n),
    ("{0}.d", ["d"], lambda d: d),
    ("{0}.n * {0}.d * (1 - 0.25)", ["n", "d"], lifted(lambda n, d: n * d * Decimal("0.75"))),
    ("{0}.d / {0}.n", ["d", "n"], lifted(lambda d, n: Fraction(d) / n if n else None)),
    ("{0}.b", ["b"], lifted(int)),
    ("case when {0}.c = 'a' then {0}.d else 1 end", ["c", "d"], lambda c, d: d if c == "a" else 1),
    (
        "date_diff('day', {0}.ts, {0}.due)",
        ["ts", "due"],
        lifted(lambda ts, due: (due - ts.date()).days),
    ),
]
LABELS = [
    ("{0}.c", ["c"], lambda c: c),
    ("{0}.b", ["b"], lambda b: b),
    ("{0}.n", ["n"], lambda n: n),
    ("{0}.due > {0}.ts", ["due", "ts"], lifted(lambda due, ts: due > ts.date())),
    ("coalesce(replace({0}.c, 'b', 'x'), '-')", ["c"], lambda c: (c or "-").replace("b", "x")),
]
WHERES = [
    ("{0}.n <> 2", ["n"], lambda n: n is not None and n != 2),
    ("{0}.c is null or {0}.c not like 'O''B\\%'", ["c"], lambda c: c != "o'b\\"),
]
FUNCTIONS = {
    "sum({})": sum,
    "count({})": len,
    "count(distinct {})": lambda values: len(set(values)),
    "avg({})": lambda values: mean(values) if values else None,
    "median({})": lambda values: median(values) if values else None,
    "min({})": lambda values: min(values, default=None),
    "max({})": lambda values: max(values, default=None),
}
PARTS = {
    "weekday": datetime.isoweekday,
    "hour": lambda at: at.hour,
    "month": lambda at: at.month,
    "quarter": lambda at: (at.month + 2) // 3,
    "day": lambda at: at.day,
}


class World:
    """A tree of tables: `t0` joins some of the others, and they the rest. The last one is dated."""

    def __init__(self, random, zoned):
        self.random, self.names = random, [f"t{i}" for i in range(random.randint(1, 4))]
        self.child = {t: random.choice(self.names[:i]) for i, t in enumerate(self.names) if i}
        self.zone = random.choice(["America/New_York", "Asia/Kolkata", "UTC"]) if zoned else "UTC"
        self.year_starts, self.dated = random.choice([1, 1, 4, 11]), self.names[-1]
        self.days = [
            datetime(2023, 1, 1) + timedelta(hours=random.randrange(16000)) for _ in range(25)
        ]
        self.stored = {t: self._rows(t, 60 if t == "t0" else 14) for t in self.names}
        self.where = {t: random.choice(WHERES) for t in self.names if random.random() < 0.3}
        self.grouped = {t for t in self.child if random.random() < 0.3}
        self.rows = {t: [self._local(row) for row in rows] for t, rows in self.stored.items()}
        for table in sorted(self.grouped):
            self.stored[table] += [r | {"d": None} for r in random.sample(self.stored[table], 5)]
        self.wide = {t: [w for r in self.rows[t] if (w := self._widen(t, r))] for t in self.names}
        self.metrics, self.dimensions = {}, {}
        for table in self.names:
            for i, form in enumerate(LABELS):
                self.dimensions[f"{table} {i}"] = table, form
        for i in range(8):
            self.metrics[f"m{i}"] = self._metric(i)

    def _rows(self, table, count):
        random, parents = self.random, [t for t in self.child if self.child[t] == table]
        rows = []
        for key in range(count):
            row = {
                "c": random.choice(TEXTS),
                "n": random.randint(-1, 4),
                "d": Decimal(random.randint(-40, 400)) / 4,
                "b": random.random() < 0.5,
                "ts": (at := random.choice(self.days)),
                "due": at.date() + timedelta(random.randint(-1, 3)),
            } | {f"to_{parent}": random.randrange(16) for parent in parents}
            rows.append(
                {"id": key}
                | {c: v if not key or random.random() > 0.1 else None for c, v in row.items()}
            )
        return rows

    def _local(self, row):
        zone = ZoneInfo(self.zone)
        return row | {
            "ts": row["ts"] and row["ts"].replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None)
        }

    def _widen(self, table, row):
        """A row with all that it joins, by table; None if it is left out."""
        wide = {table: row}
        if table in self.where and not self._of(wide, table, self.where[table]):
            return None
        for parent in (t for t in self.child if self.child[t] == table):
            for other in self.rows[parent]:
                if other["id"] == row[f"to_{parent}"]:
                    if (more := self._widen(parent, other)) is None:
                        return None
                    wide |= more
        return wide

    def _of(self, wide, table, form):
        return form[2](*(wide.get(table, {}).get(column) for column in form[1]))

    def _reaches(self, table, other):
        return other == table or (other in self.child and self._reaches(table, self.child[other]))

    def _metric(self, place):
        random = self.random
        if place > 5:
            return "ratio", *random.sample(sorted(self.metrics)[:6], 2)
        table, call = random.choice(self.names), random.choice(list(FUNCTIONS))
        level = call == "sum({})" and self._reaches(table, self.dated)
        over_time = random.choice([None, "last", "first", "average"]) if level else None
        if place == 5:
            table, call, over_time = "t0", "sum({})", random.choice(["last", "first", "average"])
        return call, table, random.choice(NUMBERS[:3] if "distinct" in call else NUMBERS), over_time

    def description(self):
        tables = {
            table: {
                "key": "id",
                "grouped": table in self.grouped,
                "joins": {t: f"to_{t}" for t in self.child if self.child[t] == table},
                "where": self.where[table][0].format(table) if table in self.where else None,
            }
            for table in self.names
        }
        metrics = {
            name: f"{m[1]} / {m[2]}"
            if m[0] == "ratio"
            else {
                "sql": m[0].format(m[2][0].format(m[1])),
                "over_time": m[3],
                "time": f"{self.dated}.ts",
            }
            for name, m in self.metrics.items()
        }
        return {
            "tables": tables,
            "metrics": metrics,
            "dimensions": {name: form[0].format(t) for name, (t, form) in self.dimensions.items()},
            "calendar": {"year_starts": self.year_starts, "timezone": self.zone},
        }

    def query(self):
        while True:
            try:
                return Query(**self._query())
            except ValueError:
                continue

    def _query(self):
        random = self.random

        def some(chance):
            return random.random() < chance

        def span():
            start = date(2023, random.randint(1, 12), random.choice([1, 1, 17]))
            return Span(start, start + timedelta(random.choice([89, 364, 500])))

        splits = [
            {"column": c} for c in random.sample(sorted(self.dimensions), random.randint(0, 2))
        ]
        if some(0.4):
            splits.append({"grain": random.choice(["day", "week", "month", "quarter", "year"])})
        elif some(0.2):
            splits.append({"part": random.choice(list(PARTS))})
        names = [next(iter(split.values())) for split in splits]
        table, metrics = random.choice(self.names), random.sample(sorted(self.metrics), 2)
        filters = [
            {"column": f"{table}.c", "values": random.sample([*TEXTS, None], 4)},
            {
                "column": f"{table}.c",
                "operator": "not in",
                "values": [random.choice([*TEXTS, None])],
            },
            {"column": f"{table}.d", "operator": random.choice(list(TESTS)), "values": ["30.25"]},
            {"part": "weekday", "operator": "<=", "values": ["5"]},
        ]
        compare = [{"to": "previous"}, {"to": "year_before"}, {"period": span()}, {"metric": "m0"}]
        shows = ["value", "value", "change", "share", "difference"]
        share = some(0.25)
        return {
            "metrics": metrics,
            "splits": splits,
            "filters": random.sample(filters, random.choice([0, 0, 1, 2])),
            "period": span() if some(0.5) else None,
            "compare": random.choice(compare) if some(0.4) else None,
            "having": [{"operator": ">", "value": "1.0001", "show": random.choice(shows)}]
            * some(0.2),
            "order": [{"show": random.choice(shows), "descending": some(0.5)}] * some(0.3),
            "limit": random.randint(1, 4) if some(0.3) else None,
            "within": names[:1] if some(0.3) else [],
            "share": share,
            "share_of": [random.choice(filters)] if share and some(0.3) else [],
            "running": some(0.15)
            and not any("day" in s.values() or "week" in s.values() for s in splits),
            "across": random.choice(["count", "average", "median", "max"]) if some(0.1) else None,
        }

    def _subject(self, about):
        """Its table, and its value in a wide row."""
        if about.column in self.dimensions:
            table, form = self.dimensions[about.column]
            return table, lambda wide: self._of(wide, table, form)
        table, column = about.column.split(".") if about.column else (self.dated, "ts")
        change = PARTS.get(about.part, lambda value: value)
        if grain := getattr(about, "grain", None):
            change = lambda at: period_of(at.date(), grain, self.year_starts)  # noqa: E731
        return table, lambda wide: lifted(change)(wide.get(table, {}).get(column))

    def _touched(self, table, splits, filters, span):
        """Each row of a table, with each group that it falls in."""
        tests = [(*self._subject(test), lambda v, test=test: _passes(test, v)) for test in filters]
        if span:
            at = lambda wide: wide.get(self.dated, {}).get("ts")  # noqa: E731
            tests.append((self.dated, at, lambda v: v and span.start <= v.date() <= span.end))
        labels = [self._subject(split) for split in splits]
        far = {t for t, *_ in [*labels, *tests] if not self._reaches(table, t)}
        bridge = max(t for t in self.names if all(self._reaches(t, o) for o in {table, *far}))
        for wide in self.wide[table]:
            others = [w for w in self.wide[bridge] if w.get(table) is wide[table]] if far else []
            groups = set()
            for other in others or [None]:

                def value(owner, read, wide=wide, other=other):
                    return (other and read(other)) if owner in far else read(wide)

                if all(passes(value(owner, read)) for owner, read, passes in tests):
                    groups.add(tuple(value(*label) for label in labels))
            yield from ((group, wide) for group in groups)

    def totals(self, name, splits, filters, span):
        """A metric's groups with rows, and a function from any group to its value."""
        call, *rest = self.metrics[name]
        if call == "ratio":
            (first, above), (second, below) = (self.totals(m, splits, filters, span) for m in rest)
            return first | second, lambda g: lifted(lambda a, b: a / b if b else None)(
                above(g), below(g)
            )
        table, form, over_time = rest
        timely = [i for i, split in enumerate(splits) if not split.column]
        times, values = defaultdict(set), defaultdict(list)
        if over_time:
            own = [test for test in filters if not test.column]
            for group, wide in self._touched(table, [splits[i] for i in timely], own, span):
                times[group] |= {wide.get(self.dated, {}).get("ts")} - {None}
        for group, wide in self._touched(table, splits, filters, span):
            at, known = wide.get(self.dated, {}).get("ts"), times[tuple(group[i] for i in timely)]
            pick = {"last": max, "first": min}.get(over_time)
            if over_time and (not at or (pick and at != pick(known))):
                continue
            value = self._of(wide, table, form)
            values[group] += [] if value is None else [Fraction(value)]

        def figure(group):
            known = times[tuple(group[i] for i in timely)]
            if over_time and not known:
                return None
            found = lifted(Fraction)(FUNCTIONS[call](values.get(group, [])))
            return found / len(known) if over_time == "average" else found

        return set(values), figure

    def _has_rows(self, name, span):
        call, table, *rest = self.metrics[name]
        days = []
        for owner in [self.metrics[m][1] for m in (table, *rest)] if call == "ratio" else [table]:
            days += [
                g[0].start for g, _ in self._touched(owner, [Split(grain="day")], [], None) if g[0]
            ]
        return span and days and Span(min(days), max(days)).overlap(span)

    def answer(self, query):
        """Rows of labels and figures, in order."""
        splits, filters, compare = query.splits, [*query.filters, *query.share_of], query.compare
        names = [*query.metrics, *([compare.metric] if compare and compare.metric else [])]
        at = next((i for i, split in enumerate(splits) if split.grain), None)
        others = [split for split in splits if not split.grain]
        outer = [i for i, split in enumerate(splits) if split.name in query.within]
        memory = {}

        def totals(name, splits, span, filters=filters):
            key = name, tuple(splits), span, tuple(filters)
            memory[key] = memory.get(key) or self.totals(name, splits, filters, span)
            return memory[key]

        def rest(group):
            return tuple(label for i, label in enumerate(group) if i != at)

        def span_of(group):
            return (
                query.period
                if at is None
                else group[at] and group[at].overlap(query.period or group[at])
            )

        def base_of(group):
            span = span_of(group)
            return compare.period or (
                span and earlier(span, compare.to, query.grain, self.year_starts)
            )

        rate = query.share_of and splits and len(outer) == len(splits)
        wider = [test for test in filters if not (rate and test in query.share_of)]
        groups = {g for name in names for g in totals(name, splits, query.period, wider)[0]}
        groups = groups if splits else {()}
        if compare and not compare.metric and splits:
            for group in list(groups) if at is not None else [()]:
                for name in names if base_of(group) else ():
                    for old in totals(name, others, base_of(group))[0]:
                        groups.add(old if at is None else (*old[:at], group[at], *old[at:]))
        table = {}
        for group in groups:
            cells = table[group] = {}
            for name in query.metrics:
                value = cells[name, "value"] = totals(name, splits, query.period)[1](group)
                base, now = None, value
                if compare and compare.metric:
                    base = totals(compare.metric, splits, query.period)[1](group)
                elif compare and self._has_rows(name, base_of(group)):
                    base = totals(name, others, base_of(group))[1](rest(group))
                    now = value if self._has_rows(name, span_of(group)) else None
                cells[name, "base"], cells[name, "difference"] = (
                    base,
                    lifted(operator.sub)(now, base),
                )
                cells[name, "change"] = _percent(cells[name, "difference"], base)
                if query.share:
                    wider = [test for test in query.filters if test not in query.share_of]
                    whole = totals(name, [splits[i] for i in outer], query.period, wider)[1]
                    cells[name, "share"] = _percent(value, whole(tuple(group[i] for i in outer)))
                if query.running:
                    start = query.period.start if query.period else date(2000, 1, 1)
                    span = span_of(group) and Span(start, span_of(group).end)
                    cells[name, "running"] = span and totals(name, others, span)[1](rest(group))
        main, outer = query.metrics[0], [] if rate else outer
        for test in query.having:
            table = {g: c for g, c in table.items() if (c[main, test.show] or 0) > test.value}

        def key(group):
            figures = [
                (table[group][main, o.show], -1 if o.descending else 1) for o in query.ordering
            ]
            keys = [group[i] for i in outer] + [lifted(operator.mul)(*f) for f in figures]
            return [(each is None, each) for each in [*keys, *group]]

        kept = defaultdict(list)
        for group in sorted(table, key=key):
            if len(members := kept[tuple(group[i] for i in outer)]) != query.limit:
                members.append(group)
        if not query.across:
            columns = [(figure.metric, figure.show) for figure in query.figures]
            return [
                (g, [table[g][c] for c in columns]) for members in kept.values() for g in members
            ]
        rows = []
        for labels, members in (kept or ({} if outer else {(): []})).items():
            known = [
                [v for g in members if (v := table[g][n, "value"]) is not None]
                for n in query.metrics
            ]
            sum_up = FUNCTIONS[query.across.replace("average", "avg") + "({})"]
            rows.append(
                (labels, [len(members) if query.across == "count" else sum_up(v) for v in known])
            )
        return rows


def _percent(part, whole):
    return None if None in (part, whole) or whole <= 0 else 100 * part / whole


def _passes(test, value):
    if test.operator in TESTS:
        return value is not None and TESTS[test.operator](value, Decimal(test.values[0]))
    return (value in test.values) == (test.operator == "in")
