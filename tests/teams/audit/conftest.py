from tests.kit.metrics.databases import load, mysql_url  # noqa: F401
