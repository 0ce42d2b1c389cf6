"""`ListTasks`: the runs that a caller may see, the latest changed first."""

from a2a.types import a2a_pb2 as a2a

from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency.errors import Refused
from agency_services.gateway.a2a.messages import context_of
from agency_services.gateway.a2a.tasks import STATES, TaskView

# The mesh pages by the time of starting, so the order by change is made here, among this many.
NEWEST_RUNS = 1000
_PAGE, _LARGEST_PAGE = 50, 100


async def list_tasks(mesh: Mesh, request: a2a.ListTasksRequest, base: str) -> a2a.ListTasksResponse:
    size = request.page_size if request.HasField("page_size") else _PAGE
    if not 1 <= size <= _LARGEST_PAGE:
        raise Refused(f"pageSize is {size}. Give one from 1 to {_LARGEST_PAGE}.")
    last = _place_in(request.page_token) if request.page_token else None
    since = request.status_timestamp_after.ToMilliseconds()
    runs = [
        run
        for run in await mesh.runs(limit=NEWEST_RUNS)
        if request.status in (0, STATES[run.state]) and run.message.updated_at_ms >= since
    ]
    if request.context_id:  # only a whole run has its context
        runs = [r for r in runs if context_of(await mesh.get(r.run_id)) == request.context_id]
    ahead = sorted((r for r in runs if not last or _place(r) < last), key=_place, reverse=True)
    page = a2a.ListTasksResponse(page_size=size, total_size=len(runs))
    room = None
    for run in ahead[:size]:
        view = TaskView(mesh, await mesh.get(run.run_id), base, room)
        page.tasks.append(await view.task(with_artifacts=request.include_artifacts))
        room = view.room
    if len(ahead) > size:
        page.next_page_token = "{}:{}".format(*_place(ahead[size - 1]))
    return page


def _place(run: Run) -> tuple[int, str]:
    return run.message.updated_at_ms, run.run_id


def _place_in(token: str) -> tuple[int, str]:
    changed, _, run_id = token.partition(":")
    if not (changed.isdecimal() and len(changed) < 20 and run_id):
        raise Refused("That is no page token. Pass nextPageToken as it came.")
    return int(changed), run_id
