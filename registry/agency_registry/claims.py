"""What a credential may register."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from agency._rpc import connection
from agency.errors import NotAllowed
from agency.v1.spec_pb2 import Replica
from agency_services.shared.authentication import Caller


def stamp(replica: Replica, caller: Caller) -> None:
    """Check a replica against its credential, and record whose it is."""
    connection.target(replica.address)
    replica.ClearField("principal")
    replica.ClearField("unclaimed")
    if caller.is_admin:
        return
    replica.principal = caller.name
    if replica.address.lower().startswith("unix"):
        raise NotAllowed("Only an admin may register a socket's path. Listen on HOST:PORT.")
    for spec in replica.agents:
        if not _matches(spec.name, caller.agents):
            raise NotAllowed(
                f'This token was not issued for the agent name "{spec.name}", only for '
                f"{', '.join(caller.agents)}. Ask an admin for one that is (--names)."
            )
        if not _matches(spec.capability, (*caller.agents, *caller.capabilities)):
            if caller.capabilities:
                raise _not_issued(spec.capability, "")
            replica.unclaimed.append(spec.capability)


def check_beside(replica: Replica, others: Iterable[Replica], *, listed: bool) -> None:
    """A capability that a token does not name is its to offer only while nobody else has it.

    Once `listed`, it yields only to one whose token does name it.
    """
    for other in others if replica.principal else ():
        foreign = other.principal != replica.principal
        if other.id == replica.id and (foreign or other.token != replica.token) and not listed:
            raise NotAllowed(f'Another replica has the id "{replica.id}". Make up a new one.')
        for spec in other.agents if foreign else ():
            yields = not listed or spec.capability not in other.unclaimed
            if spec.capability in replica.unclaimed and yields:
                raise _not_issued(spec.capability, f", which {spec.name} offers")


def _not_issued(capability: str, because: str) -> NotAllowed:
    return NotAllowed(
        f'This token was not issued for the capability "{capability}"{because}. '
        "Ask an admin for one that is (--capabilities)."
    )


def _matches(name: str, globs: Collection[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)
