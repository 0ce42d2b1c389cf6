"""Texts to unit vectors, on the CPU."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agency import InputError
from agency.extras import needs

Vectors = NDArray[np.floating]

_MOST_TOKENS = 128
_MOST_LETTERS = 2000
_TOKENS_AT_ONCE = 512
_MOST_THREADS = 8


class Encoder:
    """A sentence-transformers model in a folder: `tokenizer.json`, and ONNX or BERT safetensors."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        with needs("feedback"):
            import onnxruntime  # type: ignore[import-untyped]
            from tokenizers import Tokenizer

            from agency_kit.embeddings.graph import bert_graph

        names = ("model.onnx", "onnx/model.onnx", "model.safetensors")
        weights = next((folder / name for name in names if (folder / name).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise InputError(
                f"{folder} holds no embedding model. Put tokenizer.json there, with model.onnx "
                "or with model.safetensors and config.json."
            )
        options = onnxruntime.SessionOptions()
        # A thread for each batch never waits for another, which matters on a busy machine.
        options.intra_op_num_threads = 1
        self._weights = weights
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            graph = str(weights) if weights.suffix == ".onnx" else bert_graph(folder)
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except InputError:
            raise
        except Exception as error:  # these libraries share no narrower class
            raise InputError(
                f"The model in {folder} cannot be loaded: {error}. Copy or download it again."
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.width: int = self._run(np.zeros((1, 1), np.int64)).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row for each text, from its first 128 tokens."""
        vectors = np.empty((len(texts), self.width), np.float32)
        tokens = self._tokens(texts)
        # Texts of one length go together, so no work is spent on padding.
        order = sorted(range(len(texts)), key=lambda row: len(tokens[row]))
        batches: list[list[int]] = []
        for length, group in groupby(order, lambda row: len(tokens[row])):
            rows, step = list(group), _TOKENS_AT_ONCE // length
            batches += (rows[start : start + step] for start in range(0, len(rows), step))
        ids = [np.array([tokens[row] for row in batch], np.int64) for batch in batches]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            for batch, found in zip(batches, pool.map(self._run, ids), strict=True):
                vectors[batch] = found
        return vectors

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of the texts' words that its vocabulary cannot spell."""
        unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        words = Counter(re.findall(r"[^\W\d_]+", " ".join(texts)))
        tokens = Counter[int | None]()
        for spelling, count in zip(self._tokens(list(words)), words.values(), strict=True):
            for token in spelling[1:-1]:
                tokens[token] += count
        return sum(tokens[token] for token in unknown) / max(tokens.total(), 1)

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        starts = [text[:_MOST_LETTERS] for text in texts]
        return [found.ids for found in self._tokenizer.encode_batch_fast(starts)]

    def _run(self, ids: NDArray[np.int64]) -> Vectors:
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        given = {name: feed[name] if name in feed else self._words(ids) for name in self._inputs}
        return unit(self._session.run(None, given)[0].mean(axis=1))

    def _words(self, ids: NDArray[np.int64]) -> Vectors:
        from safetensors import safe_open

        from agency_kit.embeddings.graph import WORDS

        used, places = np.unique(ids, return_inverse=True)
        with safe_open(self._weights, "numpy") as weights:
            table = weights.get_slice(WORDS)
            rows = np.concatenate([table[word : word + 1] for word in used.tolist()])
        return np.asarray(rows[places], np.float32)


def unit(vectors: Vectors) -> Vectors:
    """Each row scaled to length one, in single precision."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
