import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

from agency_kit.tables import identifier, literal, one_row, session


def test_quoted_values_and_names_come_back_unchanged():
    values = ["it's", "a\\", "a\0b", -3, 0.1, Decimal("-1.50"), date(2024, 3, 5), None, True]
    values.append(datetime(2024, 3, 5, 1, 2))
    with session() as db:
        assert list(one_row(db, f"SELECT {', '.join(map(literal, values))}")) == values
        name = 'a"; --'
        assert db.execute(f"SELECT 1 AS {identifier(name)}").description[0][0] == name


def test_a_session_keeps_its_settings():
    with session(timezone="Asia/Shanghai") as db:
        assert one_row(db, "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00Z')") == (8,)
        assert one_row(db, "SELECT current_setting('autoinstall_known_extensions')") == (False,)
        with pytest.raises(duckdb.Error, match="locked"):
            db.execute("SET memory_limit = '9GB'")


def test_importing_the_package_loads_no_data_library():
    code = "import sys, agency_kit.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "numpy", "babel", "fastexcel", "chardet"} & set(loaded)
