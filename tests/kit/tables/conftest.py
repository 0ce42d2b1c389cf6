import csv
import io
import itertools

import pytest
import xlsxwriter

from agency_kit.tables import (
    CleanOptions,
    ReadOptions,
    clean_table,
    read_paths,
    refuse,
    rows_sql,
    session,
)


class Tables:
    """Writes files without extensions, as the workspace keeps them, and reads them back."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()

    def file(self, content):
        if not isinstance(content, str | bytes):
            return content
        path = self.folder / f"file{next(self.numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @staticmethod
    def csv(rows, **dialect):
        out = io.StringIO()
        csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
        return out.getvalue()

    @staticmethod
    def workbook(**sheets):
        out = io.BytesIO()
        with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        if isinstance(cell, tuple):
                            sheet.write_formula(number, column, cell[0], value=cell[1])
                        else:
                            sheet.write(number, column, cell)
        return out.getvalue()

    def parquet(self, query):
        path = self.file("")
        with session() as db:
            db.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet)")
        return path

    def read(self, *contents, ask=refuse, **options):
        paths = [self.file(content) for content in contents]
        return read_paths(paths, self.folder, ReadOptions(**options), ask)

    def clean(self, *contents, ask=refuse, **options):
        reading = {key: options.pop(key) for key in ReadOptions.model_fields if key in options}
        raw = self.read(*contents, ask=ask, **reading)
        return clean_table(raw, self.folder, CleanOptions(**options), ask)

    @staticmethod
    def query(sql):
        with session() as db:
            return db.execute(sql).fetchall()

    def rows(self, *contents, **options):
        return self.query(rows_sql(self.clean(*contents, **options)))

    def column(self, name, cells, **options):
        """Clean one column that stands beside a column of words."""
        clean = self.clean(self.csv([["Shop", name], *(["x", cell] for cell in cells)]), **options)
        return [value for _, value in self.query(rows_sql(clean))], clean


@pytest.fixture
def tables(tmp_path):
    return Tables(tmp_path)
