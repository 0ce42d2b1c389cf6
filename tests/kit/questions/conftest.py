from contextlib import ExitStack

import pytest

from agency_kit.questions import Reader
from tests.kit.questions import samples


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    return {
        name: samples.described(name, tmp_path_factory.mktemp(name)) for name in samples.SAMPLES
    }


@pytest.fixture(scope="module")
def readers(datasets):
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(Reader.open(dataset, as_of=samples.TODAY))
            for name, dataset in datasets.items()
        }
