"""Generate the gRPC stubs from protos/, or with --check, fail if the committed ones differ."""

import os
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
PACKAGE_ROOTS = {"agency": ROOT / "sdk", "agency_services": ROOT / "services"}


def generate() -> dict[Path, str]:
    """The stubs' contents by the path that each belongs at."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    protos = sorted((ROOT / "protos").rglob("*.proto"))
    services = [proto for proto in protos if "\nservice " in proto.read_text()]
    includes = [f"-I{ROOT / 'protos'}", f"-I{files('grpc_tools') / '_proto'}"]
    with tempfile.TemporaryDirectory() as out:
        for flags, sources in (
            ([f"--python_out={out}", f"--mypy_out=quiet:{out}"], protos),
            ([f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"], services),
        ):
            if protoc.main(["protoc", *includes, *flags, *map(str, sources)]):
                sys.exit("protoc failed")
        made = {path.relative_to(out): path.read_text() for path in Path(out).rglob("*.py*")}
    return {PACKAGE_ROOTS[path.parts[0]] / path: text for path, text in made.items()}


def main() -> None:
    wanted = generate()
    present = {path for root in PACKAGE_ROOTS.values() for path in root.rglob("v1/*_pb2*.py*")}
    stale = present - wanted.keys()
    changed = [path for path in wanted if path not in present or path.read_text() != wanted[path]]
    if "--check" in sys.argv:
        if stale or changed:
            names = ", ".join(str(path.relative_to(ROOT)) for path in [*changed, *stale])
            sys.exit(f"These stubs do not match the protos: {names}. Run `make stubs`.")
        return
    for path in stale:
        path.unlink()
    for path in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(wanted[path])


if __name__ == "__main__":
    main()
