"""What the shell offers on Tab."""

_RECENT = 30
_PATIENCE = 1.5  # seconds


def run_ids(incomplete: str) -> list[tuple[str, str]]:
    """The newest runs with their states; none if the mesh is slow or away."""
    import asyncio

    from agency._client.mesh import connect
    from agency.errors import AgencyError
    from agency_cli.commands.admin import json_logs

    async def recent() -> list[tuple[str, str]]:
        async with connect(installed=False) as mesh, asyncio.timeout(_PATIENCE):
            runs = await mesh.runs(limit=_RECENT, search=incomplete)
        return [(run.run_id, run.state) for run in runs]

    json_logs.configure("error")
    try:
        return asyncio.run(recent())
    except (AgencyError, TimeoutError):
        return []
