import pytest

from tests.kit.tools.fixtures import configure, mailbox, site  # noqa: F401

MAIL = {
    "from": "Agency <agency@example.com>",
    "me": "me@example.com",
    "groups": {"management": ["a@example.com", "b@example.com"], "管理层": ["c@example.com"]},
}


@pytest.fixture
def office(configure, mailbox):  # noqa: F811
    """Mail is set up. Calling it adds other settings."""
    configure(mail=MAIL)
    return lambda **sections: configure(mail=MAIL, **sections)


@pytest.fixture
def sales(tmp_path):
    rows = [
        f"{year}-{month:02}-{day},{region},{1000 + 37 * month % 200 + day}"
        for year in (2022, 2023)
        for month in range(1, 13)
        for day, region in [(10, "North"), (20, "<script>South")]
    ]
    path = tmp_path / "sales.csv"
    path.write_text("\n".join(["Date,Region,Revenue", *rows]))
    return path
