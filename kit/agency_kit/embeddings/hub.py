"""Models from Hugging Face, fetched once and then read from its cache."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agency import TaskError
from agency.extras import needs

Progress = Callable[[str, float | None], None]

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def model_folder(name: str, progress: Progress) -> Path:
    """A model that is in the cache needs no network."""
    with needs("feedback"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tqdm import tqdm  # type: ignore[import-untyped]

    cached = [try_to_load_from_cache(name, file) for file in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent

    class Bar(tqdm):  # type: ignore[misc]
        """Reports to the run's watchers, as the agent may be far from any terminal."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                done = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                progress(f"Downloading {name}: {done}", self.n / self.total)

    try:
        paths = [hf_hub_download(name, file, tqdm_class=Bar) for file in _FILES]
    except Exception as error:  # the hub, its HTTP client and the disk share no narrower class
        raise TaskError(
            f"The embedding model {name} could not be downloaded ({type(error).__name__}). Check "
            "the network and the disk, and run again; or copy the model to a folder and name that "
            "as `feedback: {model_folders: [FOLDER]}` in agency.yaml.",
            retryable=False,
        ) from error
    return Path(paths[0]).parent
