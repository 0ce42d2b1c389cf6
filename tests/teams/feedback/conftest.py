from functools import cache

import numpy as np
import pytest

from agency_kit.embeddings import embedder


@cache
class _Remembering(embedder.Encoder):
    def __init__(self, folder):
        super().__init__(folder)
        self._known = {}

    def encode(self, texts):
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known |= zip(new, super().encode(new), strict=True)
        return np.array([self._known[text] for text in texts]).reshape(-1, self.width)


@pytest.fixture(autouse=True)
def shared_encoders(monkeypatch):
    """The real models, loaded once for all tests. No text is embedded twice."""
    monkeypatch.setattr(embedder, "Encoder", _Remembering)
