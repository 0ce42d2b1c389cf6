"""`gc`: removes what is past its retention."""

from agency._client.mesh import connect
from agency._contracts import limits
from agency_cli.arguments import parse_age
from agency_cli.display import output
from agency_cli.display.output import ExitStatus


async def collect(older_than: str | None) -> int:
    age = None if older_than is None else parse_age(older_than)
    async with connect(installed=False) as mesh:
        removed = await mesh.collect_garbage(age)
    if output.as_json():
        output.write_json(removed)
    else:
        size = f"{removed['bytes'] / limits.MB:,.1f} MB"
        rows = [
            ("Runs removed", f"{removed['runs']:,}"),
            ("Cache entries removed", f"{removed['cache_entries']:,}"),
            ("Stored files removed", f"{removed['objects']:,} ({size})"),
        ]
        output.write_lines(output.columns(rows))
    return ExitStatus.DONE
