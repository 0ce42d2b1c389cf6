import os
from random import Random

import pytest

from agency_kit.metrics import Engine
from agency_kit.spans import Span
from tests.kit.metrics.databases import BACKENDS
from tests.kit.metrics.plain import World

SCHEMAS = int(os.environ.get("METRICS_SCHEMAS", 4))


def text(label):
    if isinstance(label, bool):
        return str(label).lower()
    return label if label is None or isinstance(label, Span) else str(label)


def floats(figures):
    return [None if figure is None else float(figure) for figure in figures]


@pytest.mark.parametrize("seed", range(SCHEMAS))
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_engine_equals_a_computation_row_by_row(load, backend, seed):
    world = World(Random(f"{backend} {seed}"), zoned=True)
    with Engine(load(backend, world.description(), world.stored, ts={"zone": "UTC"})) as engine:
        for _ in range(10):
            query = world.query()
            rows, expected = engine.run(query).rows, world.answer(query)
            labels = [tuple(map(text, labels)) for labels, _ in expected]
            assert [row.labels for row in rows] == labels, query.to_yaml()
            for row, (_, figures) in zip(rows, expected, strict=True):
                assert floats(row.figures) == pytest.approx(floats(figures), abs=1e-6), query
