"""The auditor's own working of each `derived` fact, by the name of its method."""

from collections.abc import Callable

from agency_kit.dataset.sql.arithmetic import Number
from agency_kit.facts.definitions import Fact
from agency_teams.audit.recount import Recount

METHODS: dict[str, Callable[[Fact, Recount], Number]] = {}
