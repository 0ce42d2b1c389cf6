"""The auditor's own working of facts about a whole series, in SQL over a table of `days`.

An `outlier` is judged among complete periods, per day so that long months do not stand out:

1. Take logarithms, or scale by the mean size if a total is not positive.
2. Remove the trend: the median year-on-year slope or, with under six such pairs, the median slope
   between periods up to a year apart.
3. Remove the season: the median, over the years, of each period's distance from its centred
   one-year median. With two years, zero is a third value; with one, there is no season.
4. A period's residual is its distance from the median of the `reach` periods on each side.
5. The noise is the larger of two robust standard deviations: of the residuals, and of the steps
   between periods (less the same step a year earlier, where six such pairs exist).
6. The limit is `threshold` times the noise, and at least `floor`. A residual beyond it is unusual
   (1.5 times it for the first period), and so is a step beyond it that lasts.
"""

from datetime import date
from decimal import Decimal

from agency_kit.dataset.sql.connection import Connection
from agency_kit.facts.definitions import Dataset, Fact, Series
from agency_kit.spans import PER_YEAR
from agency_kit.tables import literal

# Each step is stored, as planning them as one is slow.
_STEPS = {
    "scaled": """
        SELECT start, t, CASE WHEN min(rate) OVER () > 0 THEN ln(greatest(rate, 1e-300))
                         ELSE coalesce(rate / nullif(avg(abs(rate)) OVER (), 0), 0) END AS y
        FROM periods""",
    "level": """
        SELECT start, t, y - t * (
            SELECT coalesce(CASE WHEN count(*) FILTER (a.t - b.t = {year}) >= 6
                THEN median((a.y - b.y) / {year}) FILTER (a.t - b.t = {year})
                ELSE median((a.y - b.y) / (a.t - b.t)) END, 0)
            FROM scaled a JOIN scaled b ON a.t > b.t AND a.t <= b.t + {year}) AS x
        FROM scaled""",
    "adjusted": """
        SELECT start, t, x, len(seen) AS years, x - CASE len(seen) WHEN 1 THEN 0
            WHEN 2 THEN list_median(list_append(seen, 0)) ELSE list_median(seen) END AS a
        FROM (SELECT *, list(d) OVER (PARTITION BY t % {year}) AS seen FROM (
            SELECT *, x - median(x) OVER (
                ORDER BY t RANGE BETWEEN {half} PRECEDING AND {half} FOLLOWING) AS d
            FROM level))""",
    "residual": """
        SELECT start, t, years, coalesce(a - median(a) OVER (ORDER BY t
                RANGE BETWEEN {reach} PRECEDING AND {reach} FOLLOWING EXCLUDE CURRENT ROW), 0) AS r,
            x - max(x) OVER before AS step, a - max(a) OVER before AS jump,
            median(a) OVER (ORDER BY t RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING)
              - median(a) OVER (ORDER BY t RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING) AS shift
        FROM adjusted WINDOW before AS (ORDER BY t RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING)""",
}
_VERDICTS = """
    SELECT start, CASE WHEN abs(r) > bound * if(t = 0, 1.5, 1) THEN sign(r)
        WHEN abs(earlier) <= bound AND least(abs(jump), abs(shift)) > bound AND jump * shift > 0
        THEN sign(jump) ELSE 0 END
    FROM (
        SELECT *, greatest({floor}, {threshold} * 1.4826 * greatest(median(abs(r)) OVER (),
            CASE WHEN years > 1 AND count(again) OVER () >= 6 THEN median(abs(again)) OVER () / 2
            ELSE median(abs(step)) OVER () / sqrt(2) END)) AS bound
        FROM (
            SELECT *, lag(r) OVER (ORDER BY t) AS earlier, step - max(step) OVER (
                ORDER BY t RANGE BETWEEN {year} PRECEDING AND {year} PRECEDING) AS again
            FROM residual))
    QUALIFY count(*) OVER () >= {fewest}
"""


class Screening:
    def __init__(self, db: Connection, dataset: Dataset) -> None:
        self.db, self.dataset = db, dataset
        self._verdicts: dict[str, dict[date, int]] = {}

    def value(self, fact: Fact) -> Decimal | int | None:
        series = self.dataset.series[fact.series]
        if fact.kind == "quantile":
            ((size,),) = self.db.rows(
                f"""SELECT quantile_cont(abs(100 * (total - base) / base), {literal(fact.level)})
                FROM (SELECT total, max(total) OVER (
                    ORDER BY t RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING) AS base
                FROM ({self._periods(series)})) WHERE base > 0""",
            )
            return None if size is None else Decimal(str(size))
        if fact.series not in self._verdicts:
            self._verdicts[fact.series] = self._judge(series)
        if fact.span is None or fact.span.grain != series.grain:
            return None
        return self._verdicts[fact.series].get(fact.span.start)

    def _periods(self, series: Series) -> str:
        first, last = map(literal, series.span)
        unit = literal(series.grain)
        days = {
            "period": "1",
            "day": f"date_diff('day', start, start + INTERVAL 1 {series.grain})",
            "dated day": "count(DISTINCT day)",
        }[series.per]
        left_out = ", ".join(literal(span.start) for span in series.incomplete) or "'-infinity'"
        return f"""
            SELECT start, date_diff({unit}, {first}, start) AS t, sum(amount)::DOUBLE AS total,
                   sum(amount)::DOUBLE / {days} AS rate
            FROM (SELECT *, date_trunc({unit}, day)::DATE AS start FROM days
                  WHERE day BETWEEN {first} AND {last})
            WHERE start NOT IN ({left_out}) GROUP BY start"""

    def _judge(self, series: Series) -> dict[date, int]:
        year = PER_YEAR[series.grain]
        settings = series.model_dump() | {"year": year, "half": year // 2}
        self.db.rows(f"CREATE OR REPLACE TABLE periods AS {self._periods(series)}")
        for name, step in _STEPS.items():
            self.db.rows(f"CREATE OR REPLACE TABLE {name} AS {step.format(**settings)}")
        return dict(self.db.rows(_VERDICTS.format(**settings)))
