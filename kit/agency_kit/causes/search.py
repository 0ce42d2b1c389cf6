"""From the engine's grouped results to a cube, and from there to the segments that stand out."""

from collections.abc import Sequence

import numpy as np

from agency_kit.causes.by_cells import search_sides
from agency_kit.causes.by_history import History, has_large_member, search_history
from agency_kit.causes.cube import Codes, Cube, Floats, Found
from agency_kit.causes.periods import Periods
from agency_kit.metrics import Split
from agency_kit.series import Base, Measured, Where, member
from agency_kit.series.labels import coded
from agency_kit.spans import Span

_MOST_DIMENSIONS = 5
_MOST_CELLS = 300_000
_FEW_ROWS = 1_000_000  # so few make a small cube, whatever the dimensions


def find_segments(
    measured: Measured,
    dimensions: Sequence[str],
    direction: int,
    history: Periods | None,
    span: Span | None = None,
    base: Base | None = None,
) -> list[Where]:
    """With a `history`, each is judged by its own noise over time, and else by its cells'."""
    if not dimensions or not (direction or isinstance(base, str)):
        return []
    search = _Search(measured, direction, history, span, base)
    found = search.run(search.promising(dimensions))
    return [tuple(member(column, value) for column, value in each.segment) for each in found]


class _Search:
    def __init__(
        self,
        measured: Measured,
        direction: int,
        history: Periods | None,
        span: Span | None,
        base: Base | None,
    ) -> None:
        self.measured, self.direction, self.history = measured, direction, history
        self.span, self.base = span, base
        ratio = not isinstance(base, str) and measured.engine.ratio(measured.metric)
        self.metrics = ratio or (measured.metric,)

    def promising(self, dimensions: Sequence[str]) -> list[str]:
        """A cause leaves a trace in each of its dimensions alone, so those are tried first.

        The best are searched together, as many as keep the cube small.
        """
        traces, sizes = {}, {}
        for column in dimensions:
            cube, side, (amounts, *volumes) = self._cells([column])
            sizes[column] = len(cube.members[column])
            if self.history and not has_large_member(
                cube.codes[column], side, (volumes or [amounts])[0]
            ):
                sizes[column] = 0
            traces[column] = _trace(cube.codes[column], side, amounts, volumes, self.history)
        chosen: list[str] = []
        cells = len(self.history.spans) if self.history else 2
        rows = max(s.accounting.used for s in self.measured.engine.dataset.sources.values())
        for column in sorted(dimensions, key=lambda column: -traces[column]):
            small = len(chosen) < 2 or rows <= _FEW_ROWS or cells * sizes[column] <= _MOST_CELLS
            if sizes[column] > 1 and small and len(chosen) < _MOST_DIMENSIONS:
                chosen.append(column)
                cells *= sizes[column]
        return [column for column in dimensions if column in chosen]

    def _cells(self, columns: Sequence[str]) -> tuple[Cube, Codes, list[Floats]]:
        """The cube, each cell's period (without a history, 0 for the base), and its figures."""
        measured, history = self.measured, self.history
        splits = [Split(column=column) for column in columns]
        if history:
            # Without a period, one dimension's query also serves the search for unusual segments.
            whole = Span(history.spans[0].start, history.spans[-1].end)
            span = None if len(columns) == 1 and history.grain != "day" else whole
            by = Split(grain=history.grain)
            query = measured.query(span, by, *splits, where=history.where, metrics=self.metrics)
            (spans, *labels), figures = measured.arrays(query)
            codes, periods = coded(spans)
            places: dict[object, int] = {span: place for place, span in enumerate(history.spans)}
            side = np.array([places.get(period, -1) for period in periods], np.int64)[codes]
        else:
            assert self.base
            parts = [
                each.arrays(
                    each.query(
                        span, *splits, metrics=self.metrics if each is measured else (each.metric,)
                    )
                )
                for each, span in reversed(measured.sides(self.span, self.base))
            ]
            labels, figures = (
                [np.concatenate(both) for both in zip(*(part[i] for part in parts), strict=True)]
                for i in (0, 1)
            )
            side = np.repeat([0, 1], [len(part[1][0]) for part in parts])
        cube = Cube.of(dict(zip(columns, labels, strict=True))).only(side >= 0)
        return cube, side[side >= 0], [np.nan_to_num(each[side >= 0]) for each in figures]

    def run(self, columns: Sequence[str]) -> list[Found]:
        if not columns:
            return []
        cube, side, (amounts, *volumes) = self._cells(columns)
        below = volumes[0] if volumes else None
        if not (history := self.history):
            return search_sides(cube, side == 1, amounts, below, self.direction)
        cells = History(cube, side, len(history.spans), amounts, below, history.counted)
        return search_history(cells, history.now, history.base, self.direction)


def _trace(
    codes: Codes, side: Codes, amounts: Floats, volumes: list[Floats], history: Periods | None
) -> float:
    """How far the shares of one dimension's members moved, beside the root of their size."""
    now = np.isin(side, history.now if history else [1])
    before = np.isin(side, history.base) if history and history.base else ~now
    moves = 0.0
    for values in (amounts, *volumes):
        a, b = (
            np.bincount(codes, values * each) / (abs(values) @ each or 1) for each in (now, before)
        )
        moves += float(np.max(abs(a - b) / np.sqrt(abs(a) + abs(b) + 0.01), initial=0))
    return moves
