import os
import subprocess
import sys
from pathlib import Path


def test_the_printed_commands_work(agency, monkeypatch):
    commands = agency("init", "my team", "--json").json["commands"]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    done = subprocess.run(["bash", "-ec", "\n".join(commands)], capture_output=True, text=True)
    assert (done.returncode, "Ran 2 tests" in done.stderr) == (0, True), done.stderr
    assert Path("my team/out/checklist.md").read_text().count("- [ ] ") == 3


def test_nothing_is_written_if_one_file_is_in_the_way(agency):
    Path("test_team.py").write_text("mine")
    assert agency("init").status == 2
    assert (Path("test_team.py").read_text(), Path("team.py").exists()) == ("mine", False)
