import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from agency import InputError, TaskError
from agency_kit.embeddings import load_embedder, unit
from agency_kit.embeddings.embedder import ENGLISH, MULTILINGUAL, models_for
from agency_kit.embeddings.encoder import Encoder
from agency_kit.embeddings.hub import model_folder

TEXTS = ["The parcel came late.", "My card was declined.", "Slow", "word " * 5000]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(model_folder(ENGLISH, print))


@pytest.mark.parametrize(
    ("texts", "labels", "models"),
    [
        (TEXTS[:3], ["delivery"], [ENGLISH, MULTILINGUAL]),
        (TEXTS[:3], ["物流"], [MULTILINGUAL]),
        (["快递太慢了", "The parcel came late."], [], [MULTILINGUAL]),
        (["El paquete llegó tarde.", "No puedo pagar con tarjeta."], [], [MULTILINGUAL]),
    ],
)
def test_the_models_are_chosen_by_language(texts, labels, models):
    assert models_for(texts, labels) == models


def test_chinese_lies_near_its_translation():
    chinese = ["包裹来晚了", "我的银行卡被拒了"]
    embedder = load_embedder(chinese)
    likeness = unit(embedder.encode(chinese)) @ unit(embedder.encode(TEXTS[:2])).T
    assert likeness.diagonal().min() > 0.6 > max(likeness[0, 1], likeness[1, 0])


def test_a_vector_does_not_depend_on_the_other_texts(encoder):
    alone = np.vstack([encoder.encode([text]) for text in TEXTS])
    assert np.allclose(encoder.encode(TEXTS), alone, atol=1e-5)


def test_the_built_graph_agrees_with_a_published_export(encoder):
    for name in ("tokenizer.json", "onnx/model.onnx"):
        shutil.copy(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name), ".")
    assert (Encoder(Path()).encode(TEXTS) * encoder.encode(TEXTS)).sum(axis=1).min() > 0.98


def test_a_folder_without_a_sound_model_is_named():
    with pytest.raises(InputError, match="holds no embedding model"):
        load_embedder(TEXTS, folders=[Path("absent")])
    for name in ("tokenizer.json", "model.onnx"):
        Path(name).write_text("cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_embedder(TEXTS, folders=[Path()])


def test_a_model_is_downloaded_once_with_progress(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    seen = []
    folder = model_folder(ENGLISH, lambda message, fraction: seen.append((message, fraction)))
    assert (f"Downloading {ENGLISH}: 91 of 91 MB", 1) in seen

    def unreachable(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    assert model_folder(ENGLISH, print) == folder
    with pytest.raises(TaskError, match=r"could not be downloaded.*model_folders"):
        model_folder(MULTILINGUAL, print)
