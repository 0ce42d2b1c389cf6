"""The variables that choose the stores and name the replicas."""

import sys

import pytest

from agency._client.home import Home
from agency._rpc.connection import Connection
from agency.errors import Refused
from agency_services import stores


@pytest.mark.parametrize("form", ["{}/my store", "file://{}/my%20store", "my store"])
async def test_a_path_or_a_file_url_means_a_folder(form, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENCY_STORE_URL", form.format(tmp_path))
    assert (await stores.object_store(Home())).spool == tmp_path / "my store" / "spool"


@pytest.mark.parametrize("url", ["memory:///", "http://127.0.0.1:1/bucket", "s4://bucket"])
async def test_a_store_url_that_names_no_bucket_is_refused(url, monkeypatch):
    monkeypatch.setenv("AGENCY_STORE_URL", url)
    with pytest.raises(Refused, match="s3://BUCKET"):
        await stores.object_store(Home())


@pytest.mark.parametrize(
    "listed",
    ["http://127.0.0.1:1,https://127.0.0.1:2", "127.0.0.1:port", "root:hunter2@127.0.0.1:1", ","],
)
async def test_unusable_etcd_endpoints_are_refused(listed, monkeypatch):
    monkeypatch.setenv("AGENCY_ETCD", listed)
    with pytest.raises(Refused, match="List HOST:PORT"):
        await stores.registry_store()


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setenv("AGENCY_ETCD", "127.0.0.1:1")
    monkeypatch.delitem(sys.modules, "agency_registry.etcd", raising=False)
    monkeypatch.setitem(sys.modules, "etcd3aio.errors", None)
    with pytest.raises(Refused, match='"cluster" extra'):
        await stores.registry_store()


def test_a_cluster_keeps_no_password_on_one_replicas_disk(monkeypatch):
    monkeypatch.setenv("AGENCY_DATABASE_URL", "postgresql://127.0.0.1:1/agency")
    with pytest.raises(Refused, match="nowhere safe"):
        stores.secrets(Home(), "key").conceal("mysql://ann:hunter2@127.0.0.1:1/shop", "ann")


@pytest.mark.parametrize("listed", ["one:1,two:2", "127.0.0.1:1,[::1]:2", "127.0.0.1:1,127.0.0.1"])
async def test_a_list_of_addresses_that_grpc_cannot_dial_is_refused(listed):
    with pytest.raises(Refused, match="IP:PORT"):
        Connection(listed)
