from functools import cache

import pytest

from agency_kit.embeddings import embedder

_loaded = cache(embedder.Encoder)


@pytest.fixture(autouse=True)
def shared_encoders(monkeypatch):
    """The real models, loaded once for all tests."""
    monkeypatch.setattr(embedder, "Encoder", _loaded)
