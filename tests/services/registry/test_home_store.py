import subprocess
import sys
from pathlib import Path

TEAM = """
import asyncio
from pathlib import Path
from agency import Context, agent


@agent(timeout=3600)
async def increment(ctx: Context, hang: bool = False) -> int:
    Path(f"{ctx.run_id}.arrived").touch()
    async with ctx.lock("counter"):
        before = int(Path("counter").read_text())
        print("holding", flush=True)
        while hang or len(list(Path().glob("*.arrived"))) < 4:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)  # work that would overlap
        Path("counter").write_text(str(before + 1))
    return before
"""


def test_a_lock_holds_among_commands_on_one_home_and_ends_with_its_holder():
    def command(*options):
        arguments = ["run", "--plan", "plan.yaml", "--agents", "mine.py", *options]
        return subprocess.Popen(
            [sys.executable, "-m", "agency_cli", *arguments], stderr=subprocess.PIPE, text=True
        )

    Path("mine.py").write_text(TEAM)
    Path("plan.yaml").write_text("tasks: [{id: it, capability: increment}]")
    Path("counter").write_text("0")
    with command("-p", "hang=true") as holder:
        assert "holding\n" in holder.stderr
        others = [command() for _ in range(3)]
        holder.kill()
    for other in others:
        other.communicate()
    assert ([other.returncode for other in others], Path("counter").read_text()) == ([0] * 3, "3")
