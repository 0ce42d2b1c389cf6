from collections import Counter

import pytest

from agency_services.orchestrator.v1.events_pb2 import Event
from tests.services.orchestrator.core.world import World

BATCHES, SEEDS_PER_BATCH = 4, 750


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_runs_with_crashes_duplicates_and_late_results_keep_the_invariants(batch):
    seen = Counter()
    for seed in range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH):
        world = World(seed)
        try:
            world.run()
        except Exception as error:
            error.add_note(f"Reproduce it with World({seed}).run()")
            raise
        seen += world.seen
    kinds = {field.name for field in Event.DESCRIPTOR.oneofs_by_name["kind"].fields}
    endings = {"RUN_STATE_DONE", "RUN_STATE_FAILED", "RUN_STATE_CANCELLED"}
    assert set(seen) == kinds - {"run_started"} | endings | {"crash", "duplicate"}
