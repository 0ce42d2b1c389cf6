from agency_services.orchestrator.core.bounded_cache import recent_plans


def kept(*task_counts):
    plans = recent_plans(lambda tasks: (7, tasks))
    for key, tasks in enumerate(task_counts):
        plans[key] = tasks
    return [tasks for key in range(len(task_counts)) if (tasks := plans.get(key))]


def test_many_small_plans_are_kept_but_few_large_ones():
    assert len(kept(*[4] * 200)) == 128
    assert kept(4, 7000, 7001, 7002, 5) == [7001, 7002, 5]
    assert kept(4, 20_000) == [20_000]
