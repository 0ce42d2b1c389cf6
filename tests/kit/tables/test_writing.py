import csv
import io
from decimal import Decimal

from agency_kit.tables import csv_text


def test_text_stays_text_and_numbers_stay_numbers():
    row = ["=cmd()", " @a", "-5", "a\r=b", 'x,"y"', -5, Decimal("-1E+3"), True, None]
    header, written = csv.reader(io.StringIO(csv_text(["+h"], [row]), newline=""))
    assert header == ["'+h"]
    assert written == ["'=cmd()", "' @a", "'-5", "a\n=b", 'x,"y"', "-5", "-1000", "true", ""]
