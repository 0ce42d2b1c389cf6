"""Stores that the tests of a session share. A test that harms one leaves it running again."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pytest

from cluster.processes import Process
from cluster.programs import require
from cluster.stores import S3, Etcd, Postgres, scratch

Store = TypeVar("Store", bound=Process)


@contextmanager
def running(program: str, make: Callable[[Path], Store]) -> Iterator[Store]:
    require(program)
    with scratch() as folder, make(folder) as store:
        yield store


@pytest.fixture(scope="session")
def etcd() -> Iterator[Etcd]:
    with running("etcd", Etcd) as store:
        yield store


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with running("postgres", Postgres) as store:
        yield store


@pytest.fixture(scope="session")
def s3() -> Iterator[S3]:
    with running("weed", S3) as store:
        yield store


@pytest.fixture
def database_url(postgres: Postgres) -> Iterator[str]:
    """A new, empty database."""
    name = f"test_{uuid.uuid4().hex}"
    postgres.run("createdb", f"--maintenance-db={postgres.url}", name)
    yield f"{postgres.url.rpartition('/')[0]}/{name}"
    postgres.thaw()
    postgres.start()


@pytest.fixture
def bucket_url(s3: S3, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """A new, empty prefix, with its credentials and endpoint in the environment."""
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    yield f"{s3.url}/{uuid.uuid4().hex}"
    s3.thaw()
    s3.start()
