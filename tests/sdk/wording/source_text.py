"""The English in the source: each string, with `{}` where a value goes."""

import ast
import re
from functools import cache
from pathlib import Path

from agency._wording.translation import sentences

ROOT = Path(__file__).parents[3]
_NOT_MESSAGES = re.compile(r"(compile|TypeError|KeyError|agent|tool)$")
# A value that is whole sentences itself, such as a hint, ends one sentence and starts the next.
_INSERTED = re.compile(r"(?<=\{\}) (?=[A-Z][a-z]* [a-z])|(?<=\.)(?=\{\}(?:$| [A-Z`]))")


def _strings(node):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call) and _NOT_MESSAGES.search(ast.unparse(node.func)):
        return
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield "".join(v.value if isinstance(v, ast.Constant) else "{}" for v in node.values)
        children = (v.value for v in node.values if isinstance(v, ast.FormattedValue))
    for child in children:
        yield from _strings(child)


@cache
def strings_in(place):
    """`place` is a file or a folder, from the repository's root."""
    path = ROOT / place
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    trees = (ast.parse(f.read_text(encoding="utf-8")) for f in files if "_pb2" not in f.name)
    return [text for tree in trees for text in _strings(tree)]


@cache
def sentences_in(place):
    texts = (_INSERTED.sub("\n", text).strip() for text in strings_in(place))
    found = (sentence for text in texts for sentence, _ in sentences(text))
    return {re.sub(r"^\{\} (?=`agency)", "", sentence) for sentence in found}
