import hashlib
import json
from pathlib import Path

import pytest

from agency._client import downloads
from agency.errors import Refused, Unavailable
from agency.v1.values_pb2 import Reference

OUT = Path("out")


class Objects(dict):
    """The one call that saving makes on a workspace."""

    async def save(self, object, path):
        if self[object] == "unreachable":
            raise Unavailable("The workspace is down.")
        path.write_text(self[object])


async def save(run_id, files, notify=pytest.fail):
    ids = {text: f"sha256:{hashlib.sha256(text.encode()).hexdigest()}" for text in files.values()}
    references = [Reference(name=name, object=ids[text]) for name, text in files.items()]
    objects = Objects({object: text for text, object in ids.items()})
    return await downloads.save_files(objects, run_id, references, OUT, notify)


def content():
    files = (path for path in OUT.rglob("*") if path.is_file() and path.name != downloads.MANIFEST)
    return {path.relative_to(OUT).as_posix(): path.read_text() for path in files}


async def test_a_later_run_replaces_an_earlier_one_and_touches_nothing_else():
    await save("one", {"report.md": "1", "charts/old.svg": "1"})
    (OUT / "mine.txt").write_text("mine")
    assert await save("two", {"report.md": "2"}) == [OUT / "report.md"]
    assert content() == {"report.md": "2", "mine.txt": "mine"}
    assert not (OUT / "charts").exists()
    assert downloads.read_manifest(OUT) == ("two", ["report.md"])


@pytest.mark.parametrize("mine", ["b/c.txt", "b", "b/c.txt/inner"])
async def test_a_user_s_file_in_the_way_stops_the_save_before_anything_changes(mine):
    await save("one", {"a.txt": "1"})
    (OUT / mine).parent.mkdir(parents=True, exist_ok=True)
    (OUT / mine).write_text("mine")
    with pytest.raises(Refused, match=r"left alone.*agency show two --out DIR"):
        await save("two", {"a.txt": "2", "b/c.txt": "2"})
    assert content() == {"a.txt": "1", mine: "mine"}


async def test_a_user_s_link_is_not_replaced():
    OUT.mkdir()
    (OUT / "a.txt").symlink_to("nowhere")
    with pytest.raises(Refused, match="left alone"):
        await save("one", {"a.txt": "1"})
    assert (OUT / "a.txt").is_symlink()


async def test_a_user_s_file_that_a_run_also_delivered_is_never_removed():
    OUT.mkdir()
    (OUT / "sales.csv").write_text("rows")
    assert await save("one", {"sales.csv": "rows"}) == [OUT / "sales.csv"]
    await save("two", {"report.md": "2"})
    assert content() == {"sales.csv": "rows", "report.md": "2"}


@pytest.mark.parametrize("later", [{"report.md": "2"}, {}])
async def test_an_edited_file_is_moved_aside(later):
    await save("one", {"report.md": "1"})
    (OUT / "report.md").write_text("an hour's work")
    told = []
    await save("two", later, told.append)
    [kept] = (OUT / downloads.EDITED).rglob("report.md")
    assert content() == later | {kept.relative_to(OUT).as_posix(): "an hour's work"}
    assert str(kept) in told[0]


async def test_a_name_may_turn_from_a_file_into_a_folder_and_back():
    for files in ({"charts": "1"}, {"charts/deep/a.svg": "2"}, {"charts": "3"}):
        await save("run", files)
        assert content() == files


async def test_a_failed_download_leaves_the_earlier_files_whole():
    await save("one", {"a.txt": "1", "b.txt": "1"})
    with pytest.raises(Unavailable):
        await save("two", {"a.txt": "2", "b.txt": "unreachable"})
    assert content() == {"a.txt": "1", "b.txt": "1"}


async def test_the_next_save_tidies_up_after_one_that_stopped_halfway(monkeypatch):
    await save("one", {"a.txt": "1", "b.txt": "1"})
    replace = Path.replace

    def full_disk(self, target):
        if target.name == "b.txt":
            raise OSError(28, "No space left on device")
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(Refused, match="No space left"):
        patch.setattr(Path, "replace", full_disk)
        await save("two", {"a.txt": "2", "c.txt": "2", "b.txt": "2"})
    await save("three", {"d.txt": "3"})
    assert content() == {"d.txt": "3"}


@pytest.mark.parametrize("name", ["../escape", "/escape", ".agency-run.json"])
async def test_names_stay_inside_the_folder(name):
    with pytest.raises(Refused, match="cannot be delivered"):
        await save("one", {name: "1"})


async def test_a_manifest_cannot_name_a_file_outside_the_folder():
    await save("one", {"a.txt": "1"})
    Path("outside").write_text("1")
    manifest = json.loads((OUT / downloads.MANIFEST).read_text())
    manifest["files"]["../outside"] = manifest["files"]["a.txt"]
    (OUT / downloads.MANIFEST).write_text(json.dumps(manifest))
    await save("two", {})
    assert Path("outside").exists()


def test_a_folder_is_checked_without_being_made():
    downloads.check_folder(OUT / "deep")
    assert not OUT.exists()
    OUT.touch()
    with pytest.raises(Refused, match="Choose another --out"):
        downloads.check_folder(OUT / "deep")
