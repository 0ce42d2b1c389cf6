"""Which tasks only read a run's data. A follow-up inherits what those were told, and no more."""

from agency._contracts.schemas import CARRIERS, parse_schema
from agency.v1.spec_pb2 import AgentSpec
from agency_services.orchestrator.core.graph import Node


def may_act(spec: AgentSpec) -> bool:
    return spec.effects or spec.approval or any(t.effects or t.approval for t in spec.tools)


def reads_data(node: Node) -> bool:
    """It takes an input of the run, a file, a table or a database, and decides on no effect."""
    if may_act(node.spec) or node.approval or node.compared:
        return False
    if any(source.bound for slot in [*node.slots, *node.each] for source in slot.sources):
        return True
    fields = parse_schema(node.spec.input_schema).fields.values()
    return any(part.kinds & CARRIERS for field in fields for part in (field, field.items) if part)
