"""Write docs/api.md from the protos' comments, or with --check, fail if it differs."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    ServiceDescriptorProto,
)
from grpc_tools import protoc  # type: ignore[import-untyped]

from agency.v1 import access_pb2

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "api.md"
PACKAGE = ".agency.v1."
HEAD = """\
# gRPC API

Package `agency.v1`. `make stubs` writes this page from the comments in `protos/agency/v1`.
[Other languages](languages.md) shows how to use it. An admin may make every call, besides the roles
that are listed. `ExecutorService` is the exception: it takes only its own `Replica.token`.
"""
# What the mesh's clients call comes first.
FIRST = ("orchestrator", "run", "plan", "values", "workspace", "executor", "registry", "spec")


class Source:
    """One proto file. protoc names a declaration by the field numbers and indexes leading to it."""

    def __init__(self, file: FileDescriptorProto) -> None:
        self.file = file
        self.comments = {
            tuple(place.path): " ".join(place.leading_comments.split())
            for place in file.source_code_info.location
        }

    def sections(self) -> Iterator[str]:
        file = self.file
        yield f"## {Path(file.name).name}\n\n{self.comments[file.SYNTAX_FIELD_NUMBER,]}\n"
        kinds: list[tuple[int, Iterable[Any], Callable[..., Iterator[list[str]]]]] = [
            (file.SERVICE_FIELD_NUMBER, file.service, self.calls),
            (file.MESSAGE_TYPE_FIELD_NUMBER, file.message_type, self.fields),
            (file.ENUM_TYPE_FIELD_NUMBER, file.enum_type, self.values),
        ]
        for number, declared, rows in kinds:
            for index, each in enumerate(declared):
                yield f"### {each.name}\n\n{self.comments[number, index]}\n"
                yield from table(list(rows(each, (number, index))))

    def calls(self, service: ServiceDescriptorProto, at: tuple[int, int]) -> Iterator[list[str]]:
        yield ["Call", "Takes", "Returns", "Roles", "Meaning"]
        for index, call in enumerate(service.method):
            roles = map(access_pb2.Role.Name, call.options.Extensions[access_pb2.roles])
            yield [
                f"`{call.name}`",
                "stream of " * call.client_streaming + link(call.input_type),
                "stream of " * call.server_streaming + link(call.output_type),
                ", ".join(role.removeprefix("ROLE_").lower() for role in roles),
                self.comments[*at, service.METHOD_FIELD_NUMBER, index],
            ]

    def fields(self, message: DescriptorProto, at: tuple[int, int]) -> Iterator[list[str]]:
        yield ["Field", "Type", "Meaning"]
        for index, field in enumerate(message.field):
            comment = self.comments[*at, message.FIELD_FIELD_NUMBER, index]
            yield [f"`{field.name}`", shape(field, message), comment]

    def values(self, enum: EnumDescriptorProto, at: tuple[int, int]) -> Iterator[list[str]]:
        yield ["Value", "Meaning"]
        for index, value in enumerate(enum.value):
            yield [f"`{value.name}`", self.comments[*at, enum.VALUE_FIELD_NUMBER, index]]


def link(type_name: str) -> str:
    name = type_name.removeprefix(PACKAGE)
    return f"[{name}](#{name.lower()})"


def type_of(field: FieldDescriptorProto) -> str:
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return link(field.type_name) if field.type_name else scalar


def shape(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{nested.name}"):
            return "map of " + " to ".join(map(type_of, nested.field))
    if field.proto3_optional:
        return f"optional {type_of(field)}"
    if field.HasField("oneof_index"):
        return f"{type_of(field)}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return "list of " * (field.label == field.LABEL_REPEATED) + type_of(field)


def table(rows: Sequence[Iterable[str]]) -> Iterator[str]:
    head, *body = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    if body:
        yield "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *body])


def generate() -> str:
    protos = sorted(
        (ROOT / "protos" / "agency").rglob("*.proto"),
        key=lambda path: (FIRST.index(path.stem) if path.stem in FIRST else len(FIRST), path),
    )
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "descriptors"
        includes = [f"-I{ROOT / 'protos'}", f"-I{files('grpc_tools') / '_proto'}"]
        options = ["--include_source_info", f"--descriptor_set_out={out}"]
        if protoc.main(["protoc", *includes, *options, *map(str, protos)]):
            sys.exit("protoc failed")
        parsed = {Path(f.name).name: f for f in FileDescriptorSet.FromString(out.read_bytes()).file}
    return "\n".join([HEAD, *(part for p in protos for part in Source(parsed[p.name]).sections())])


def main() -> None:
    wanted = generate().encode()
    if "--check" not in sys.argv:
        PAGE.write_bytes(wanted)
    elif not PAGE.exists() or PAGE.read_bytes() != wanted:
        sys.exit("docs/api.md does not match the protos. Run `make stubs`.")


if __name__ == "__main__":
    main()
