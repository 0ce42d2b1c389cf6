import gzip
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from agency import File, connect
from agency._client.inputs import named_sources, prepare_input
from agency._contracts import limits
from agency.errors import Refused
from agency.redaction import without_credentials

PAGES = {
    "/q%203.csv": (200, {}),
    "/export": (200, {"Content-Disposition": 'attachment; filename="../book.xlsx"'}),
    "/rows": (200, {"Content-Type": "text/csv; charset=utf-8"}),
    "/latest": (302, {"Location": "/q%203.csv"}),
    "/packed.csv": (200, {"Content-Encoding": "gzip"}),
    "/cut.csv": (200, {"Content-Length": "1000"}),
    "/huge.csv": (200, {"Content-Length": str(limits.UPLOAD_BYTES + 1)}),
}


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers = PAGES.get(self.path.partition("?")[0], (404, {}))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(gzip.compress(b"a,b") if "Content-Encoding" in headers else b"a,b")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
async def workspace(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with connect(installed=False) as mesh:
        yield mesh.workspace()


async def stored(source, workspace):
    file = (await prepare_input("", source, workspace)).file
    return file.name, await workspace.read(file.object)


@pytest.mark.parametrize(
    ("inputs", "pairs"),
    [
        (None, []),
        ("a.csv", [("", "a.csv")]),
        (["a.csv", ("b", "b.csv")], [("", "a.csv"), ("b", "b.csv")]),
        ({"sales": ["a.csv", "b.csv"]}, [("sales", "a.csv"), ("sales", "b.csv")]),
        ({"sales": ("a.csv", "b.csv")}, [("sales", "a.csv"), ("sales", "b.csv")]),
        ({"sizes": [1, 2], "none": []}, [("sizes", [1, 2]), ("none", [])]),
        (("a.csv", "b.csv"), [("", "a.csv"), ("", "b.csv")]),
        (7, [("", 7)]),
    ],
)
def test_inputs_become_pairs_of_name_and_source(inputs, pairs):
    assert named_sources(inputs) == pairs


async def test_a_file_may_be_named_in_several_ways(workspace):
    (path := Path("@q 3.csv")).write_text("a,b")
    for source in (path, str(path), path.absolute().as_uri(), File.from_bytes(path.name, "a,b")):
        assert await stored(source, workspace) == ("@q 3.csv", b"a,b")


async def test_a_link_is_pinned_to_the_file_that_it_points_at_now(workspace):
    Path("monday.csv").write_text("a,b")
    Path("latest.csv").symlink_to("monday.csv")
    file = (await prepare_input("", "latest.csv", workspace)).file
    Path("latest.csv").unlink()
    assert (file.name, await workspace.read(file.object)) == ("latest.csv", b"a,b")


async def test_a_pipe_is_copied_up_to_the_limit(workspace, monkeypatch):
    def pipe():
        reading, writing = os.pipe()
        os.write(writing, b"a,b")
        os.close(writing)
        return f"/dev/fd/{reading}"

    assert (await stored(pipe(), workspace))[1] == b"a,b"
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2)
    with pytest.raises(Refused, match="past the limit"):
        await stored(pipe(), workspace)


async def test_databases_and_values_are_passed_on(workspace):
    for source in ("@shop", "postgresql://db/shop"):
        assert (await prepare_input("", source, workspace)).database == source
    assert (await prepare_input("", {"n": 2**70}, workspace)).json == b'{"n":%d}' % 2**70


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sale.csv", 'no file sale.csv. Did you mean "sales.csv"'),
        (".", "is a folder"),
        ("sales.csv/inner", "Not a directory"),
        ("x" * 5000, "too long"),
        ("a\0b", "null"),
        ("~nobody-of-this-name/a.csv", "Cannot read"),
        ("s3://bucket/sales.csv", "Download the file"),
        ("http://127.0.0.1:port/a.csv", "not a valid URL"),
        (object(), "no JSON form"),
    ],
    ids=lambda value: str(value)[:20].partition(" at")[0].replace("\0", ""),
)
async def test_a_bad_source_is_refused_briefly(workspace, source, message):
    Path("sales.csv").touch()
    with pytest.raises(Refused, match=message) as refused:
        await prepare_input("", source, workspace)
    assert len(str(refused.value)) < 400


@pytest.mark.parametrize(
    ("page", "name"),
    [
        ("q%203.csv?key=1", "q 3.csv"),
        ("export", "book.xlsx"),
        ("rows", "rows.csv"),
        ("latest", "q 3.csv"),
        ("packed.csv", "packed.csv"),
    ],
)
async def test_a_download_is_named_as_a_browser_would_name_it(workspace, site, page, name):
    assert await stored(f"http://{site}/{page}", workspace) == (name, b"a,b")


@pytest.mark.parametrize(
    ("page", "message"),
    [("absent", "answered 404"), ("cut.csv", "Cannot fetch"), ("huge.csv", "past the limit")],
)
async def test_a_failed_download_is_refused_without_its_credentials(workspace, site, page, message):
    with pytest.raises(Refused, match=message) as refused:
        await stored(f"http://ann:hunter2@{site}/{page}?key=hunter2", workspace)
    assert f"{site}/{page}" in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ann:hunter2@db/shop",
        "mysql://ann:hunter2/hunter2@db/shop",
        "mysql://ann:hunter2#hunter2@db/shop",
        "mysql://db/shop?user=ann@example.org&password=hunter2",
    ],
)
def test_no_part_of_a_credential_is_shown(url):
    assert "hunter2" not in without_credentials(url)
