"""What the workspace does when its bucket fails."""

import asyncio
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from obstore.store import from_url

from agency._client.home import Home
from agency.errors import Refused, Unavailable
from agency_services import stores
from agency_services.workspace.s3 import BucketStore

KEY = f"{'0' * 16}/{'1' * 64}"


async def content(store):
    return b"".join([chunk async for chunk in store.read(KEY)])


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_an_outage_is_unavailable_and_loses_nothing(s3, bucket_url, tmp_path, fault):
    store, impatient = BucketStore(bucket_url), BucketStore(bucket_url, silence_seconds=0.1)
    (path := tmp_path / "object").write_bytes(b"kept")
    await store.put(KEY, path)
    getattr(s3, fault)()
    for call in impatient.put(KEY, path), impatient.locate(KEY), content(impatient):
        with pytest.raises(Unavailable, match="Check that it is up"):
            await call
    s3.thaw()
    s3.start()
    assert await content(store) == b"kept"


async def test_a_missing_bucket_and_wrong_credentials_are_named(bucket_url, monkeypatch):
    monkeypatch.setenv("AGENCY_STORE_URL", "s3://absent/objects")
    with pytest.raises(Refused, match="bucket of s3://absent/objects does not exist"):
        await stores.object_store(Home())
    monkeypatch.setenv("AGENCY_STORE_URL", bucket_url)
    for name in "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID":
        monkeypatch.setenv(name, "hunter2")
        with pytest.raises(Refused, match="refuses the workspace's credentials") as refusal:
            await stores.object_store(Home())
        assert "hunter2" not in str(refusal.value)


async def test_what_else_is_in_the_bucket_is_never_listed(bucket_url):
    from_url(bucket_url, client_options={"allow_http": True}).put("photos/cat.jpg", b"cat")
    store = BucketStore(bucket_url)
    await store.check()
    assert [each async for each in store.list()] == []


async def test_a_large_object_streams_back_in_flat_memory(bucket_url, tmp_path):
    store, process, size = BucketStore(bucket_url), psutil.Process(), 200_000_000
    with (path := tmp_path / "object").open("wb") as file:
        file.truncate(size)
    with path.open("rb") as file:
        expected = hashlib.file_digest(file, "sha256").digest()
    before, digest, most = process.memory_info().rss, hashlib.sha256(), 0

    putting = asyncio.create_task(store.put(KEY, path))
    while not (await asyncio.wait([putting], timeout=0.02))[0]:
        most = max(most, process.memory_info().rss)
    await putting
    async for chunk in store.read(KEY):
        digest.update(chunk)
        most = max(most, process.memory_info().rss)
    assert digest.digest() == expected
    assert most - before < size / 2


@pytest.mark.parametrize(
    ("status", "code"), [(301, "PermanentRedirect"), (400, "AuthorizationHeaderMalformed")]
)
async def test_a_wrong_region_is_named_and_not_waited_for(status, code, monkeypatch):
    class Amazon(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"<Error><Code>{code}</Code></Error>".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Amazon) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        monkeypatch.setenv("AGENCY_STORE_URL", "s3://elsewhere")
        with pytest.raises(Refused, match=r"in another region\. Set AWS_REGION"):
            await stores.object_store(Home())
        server.shutdown()
