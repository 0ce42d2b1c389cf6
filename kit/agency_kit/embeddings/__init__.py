"""Sentence embeddings from local ONNX models. docs/feedback.md says which, and where they are kept.

    embedder = load_embedder([comments], folders=model_folders(ctx.settings), progress=ctx.progress)
    vectors = embedder.encode(comments)

This package loads numpy, so an agent imports it inside its function.
"""

from agency_kit.embeddings.embedder import Embedder, load_embedder, model_folders
from agency_kit.embeddings.encoder import Vectors, unit

__all__ = ["Embedder", "Vectors", "load_embedder", "model_folders", "unit"]
