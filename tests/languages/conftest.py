import subprocess

import pytest

from cluster.programs import require
from tests.languages.programs import EXAMPLES


@pytest.fixture(scope="session")
def built():
    """The examples, built from today's protos. `examples/go/debian.sh install` installs Go."""
    for program in "npm", "buf", "protoc-gen-go-grpc":
        require(program)
    subprocess.run(["make", "-C", EXAMPLES.parent, "languages"], check=True)
