"""An ONNX graph for a BERT encoder that was published as safetensors only."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from agency import InputError

WORDS = "embeddings.word_embeddings.weight"
"""Most of a multilingual model, of which a run uses little. It stays out of the graph, on disk."""
_ORT = "com.microsoft"


def bert_graph(folder: Path) -> bytes:
    """From `inputs_embeds` to each token's state. It has no mask, so it takes no padding."""
    config = json.loads((folder / "config.json").read_bytes())
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise InputError(f"The model in {folder} is no BERT. Export it there as model.onnx.")
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        graph = _Graph(weights, config)
        state = graph.embed("inputs_embeds")
        for layer in range(config["num_hidden_layers"]):
            state = graph.layer(state, f"encoder.layer.{layer}")
    shape = ["texts", "tokens", config["hidden_size"]]
    given, result = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name in ("inputs_embeds", state)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", given, result, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_ORT, 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def weight(self, name: str) -> Any:
        return self.weights.get_tensor(name).astype(np.float32)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def dense(self, state: str, name: str) -> str:
        """In 8-bit integers, which is faster.

        Each token has its own scale, so a text's vector does not depend on its batch. Weights keep
        to 7 bits, as processors without VNNI would overflow on 8.
        """
        matrix, bias = self.weight(f"{name}.weight").T, self.weight(f"{name}.bias")
        steps = np.maximum(np.abs(matrix).max(axis=0) / 63, 1e-12)
        size = self.node("ReduceMax", self.node("Abs", state), np.array([-1], np.int64))
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        whole = self.node("QuantizeLinear", self.node("Div", state, size), step, zero)
        rounded = np.round(matrix / steps).astype(np.int8)
        product = self.node("MatMulIntegerToFloat", whole, rounded, step, steps, zero, domain=_ORT)
        return self.node("Add", self.node("Mul", product, size), bias)

    def add_and_norm(self, first: str, second: str, name: str) -> str:
        scale, bias = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self.node("Add", first, second)
        epsilon = self.config["layer_norm_eps"]
        return self.node("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def embed(self, words: str) -> str:
        places = self.weight("embeddings.position_embeddings.weight")
        places += self.weight("embeddings.token_type_embeddings.weight")[0]
        length = self.node("Shape", words, start=1, end=2)
        used = self.node("Slice", places, np.zeros(1, np.int64), length)
        return self.add_and_norm(words, used, "embeddings")

    def layer(self, state: str, name: str) -> str:
        parts = [self.dense(state, f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *parts, domain=_ORT, num_heads=heads)
        mixed = self.dense(attended, f"{name}.attention.output.dense")
        state = self.add_and_norm(mixed, state, f"{name}.attention.output")
        wide = self.node("Gelu", self.dense(state, f"{name}.intermediate.dense"))
        return self.add_and_norm(self.dense(wide, f"{name}.output.dense"), state, f"{name}.output")
