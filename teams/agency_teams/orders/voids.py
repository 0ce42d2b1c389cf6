"""Rows that are no orders: cancelled, refunded, deleted, unfinished or made for a test."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from agency_kit.facts import Condition
from agency_kit.tools import sql
from agency_teams.orders import vocabulary as words
from agency_teams.orders.clocks import SPELLINGS
from agency_teams.orders.filters import MOST_STATUSES, common_values, condition_sql
from agency_teams.orders.lookups import Lookup, lookups
from agency_teams.orders.schema import SECONDS, type_of
from agency_teams.orders.vocabulary import says

_UNSET = ["", "0", "0.0", "f", "false", "n", "no", "none", "null", "否", "未删除", "正常"]
# Years that stand for "never" in a column that cannot be null.
_NEVER = ["0000-", "0001-", "1900-", "1970-", "9999-"]


@dataclass
class Voids:
    """`tests` keeps the orders, by column. The lists say for the reader what was done."""

    db: sql.Source
    table: sql.Relation
    tests: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)
    coded: list[str] = field(default_factory=list)
    """Statuses that are bare numbers, so that a cancelled order cannot be told."""

    def find(self, relations: Sequence[sql.Relation], tested: Collection[str]) -> None:
        """The user's own filter decides for the `tested` columns."""
        named = {each.column: each for each in lookups(self.table, relations)}
        for column in self.table.columns:
            name, kind = column.name, type_of(column)
            if name in tested or kind == "other":
                continue
            if says(words.MARK, name):
                self._mark(name)
            elif says(words.STATUS, name) and kind in ("text", "integer"):
                self._status(name, named.get(name))

    def _mark(self, name: str) -> None:
        cell, literal = f"o.{self.db.identifier(name)}", self.db.literal
        text = f"lower(trim({SPELLINGS[self.db.dialect]['text'].format(cell)}))"
        test = (
            f"({cell} IS NULL OR {text} IN {literal(_UNSET)}"
            f"\n    OR substr({text}, 1, 5) IN {literal(_NEVER)})"
        )
        query = f"SELECT count(*), count(CASE WHEN {test} THEN 1 END) FROM {self.table.sql} o"
        ((rows, unset),) = self.db.query(query, seconds=SECONDS).rows
        # A column that most rows have set means something else, such as a deadline to cancel by.
        if rows / 2 < unset < rows:
            self.tests[name] = test
            self.marked.append(name)

    def _status(self, name: str, lookup: Lookup | None) -> None:
        values = common_values(self.db, self.table, name)
        if not 1 < len(values) <= MOST_STATUSES:
            return
        known = self._labels(lookup) if lookup else {}
        labels = {value: known.get(value, value) for value in values}
        if all(label.lstrip("-").isdecimal() for label in labels.values()):
            self.coded += [name] * says("stat|状态|狀態", name)
            return
        void = sorted(value for value in values if _is_void(name, labels[value], labels.values()))
        if 0 < len(void) < len(values):
            condition = Condition(column=name, operator="not in", values=tuple(void))
            self.tests[name] = condition_sql(self.db, self.table, condition)
            self.left_out.append(f"{name} = {', '.join(labels[value] for value in void)}")

    def _labels(self, lookup: Lookup) -> dict[str, str]:
        """Each code's name. Of its names in several languages, one that says void is taken."""
        texts = [c.name for c in lookup.table.columns if type_of(c) == "text"]
        names = [n for n in texts if says(words.LABEL, n)] or [n for n in texts if n != lookup.key]
        if not names:
            return {}
        select = ", ".join(map(self.db.identifier, (lookup.key, names[0])))
        query = f"SELECT DISTINCT {select} FROM {lookup.table.sql} ORDER BY 1, 2 LIMIT 1000"
        rows = [(str(k), str(n)) for k, n in self.db.query(query, seconds=SECONDS).rows if n]
        return dict(sorted(rows, key=lambda row: says(words.VOID, row[1])))


def _is_void(column: str, status: str, statuses: Collection[str]) -> bool:
    if says(words.POST_TYPE, column):
        return not words.is_order(status)
    # An order that is 关闭 was not paid, unless the shop has no other word for finished.
    if "关闭" in status:
        return any(says("完成|成功", other) for other in statuses)
    # In Odoo an order becomes a "sale", and what is "sent" is its quotation.
    return says(words.VOID, status) or (status == "sent" and "sale" in statuses)
