from tests.cli.conftest import agency

__all__ = ["agency"]
