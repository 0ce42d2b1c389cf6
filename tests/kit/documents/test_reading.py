import io
import sys
from copy import deepcopy

import docx
import pypdf
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from agency import File, InputError, Refused
from agency_kit.documents import document_format, read_passages, split_sentences


@pytest.fixture
def saved(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return File.from_path(tmp_path / name)

    return save


def located(file):
    return [(p.location(), p.text) for p in read_passages(file) if not p.is_heading]


def pdf(*pages):
    """A page is its text, or None for a picture."""
    with PdfPages(out := io.BytesIO()) as document:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text) if text else figure.figimage([[0, 1], [1, 0]])
            document.savefig(figure)
    return out.getvalue()


def locked(data, password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(out := io.BytesIO())
    return out.getvalue()


def word():
    document = docx.Document()
    document.add_heading("Results", 1)
    document.add_paragraph("Revenue was ").add_run("$4.2 million.").bold = True
    cells = document.add_table(2, 2)._cells
    for cell, text in zip(cells, ["Year", "Staff", "2023", "86"], strict=True):
        cell.text = text
    document.save(out := io.BytesIO())
    return out.getvalue()


HTML = """<!doctype html><title>Site</title><nav>Home</nav><h1>Results</h1>
<p>Revenue was <b>$4.2</b>
million.<script>alert(1)</script><span hidden>Unseen</span><!-- note --></p>
<table><tr><th>Year<th>Staff<tr><td>2023<td>86</table>"""
MARKDOWN = """# Results\n\nRevenue was **$4.2**\n~~$3~~ [million](http://a.example).\n
<!-- note -->\n\n| Year | Staff |\n|---|---|\n| 2023 | 86 |"""


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("name", "make"), [("a.docx", word), ("a.HTML", lambda: HTML), ("a.md", lambda: MARKDOWN)]
)
def test_each_format_gives_the_same_passages_with_or_without_its_name(saved, name, make, named):
    assert located(saved(name if named else "download", make())) == [
        ("Results", "Revenue was $4.2 million."),
        ("Results, row 1", "Year: 2023; Staff: 86"),
    ]


def test_a_pdf_gives_pages_and_joins_wrapped_lines(saved):
    file = saved("download", pdf("The first page.", "Revenue for the whole com-\npany was high."))
    assert located(file) == [
        ("page 1", "The first page."),
        ("page 2", "Revenue for the whole company was high."),
    ]


def test_a_pdfs_ligatures_and_radicals_become_the_characters_that_they_show(saved, monkeypatch):
    monkeypatch.setattr(pypdf.PageObject, "extract_text", lambda _: "pro\ufb01t 增\u2ed3 \u2f08")
    assert located(saved("a.pdf", pdf("Text."))) == [("page 1", "profit 增长 人")]


def test_a_pdf_that_only_forbids_editing_is_read(saved):
    assert located(saved("a.pdf", locked(pdf("Open."), ""))) == [("page 1", "Open.")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_text_is_read_in_any_encoding(saved, encoding):
    text = "华远科技的营业收入在去年\r\n有所增长，员工人数也增加了。\r\n\r\n公司成立于北京。"
    assert located(saved("a.txt", text.encode(encoding))) == [
        ("paragraph 1", "华远科技的营业收入在去年有所增长，员工人数也增加了。"),
        ("paragraph 2", "公司成立于北京。"),
    ]


def test_a_letter_and_its_separate_accent_become_one_character(saved):
    assert located(saved("a.txt", "Mu\u0308ller grew."))[0][1] == "M\u00fcller grew."


def test_a_footnote_mark_does_not_join_the_figure_before_it(saved):
    assert located(saved("a.html", "<p>It has 40<sup>2</sup> shops"))[0][1] == "It has 40[2] shops"


def test_merged_cells_keep_columns_aligned(saved):
    page = "<table><tr><th>Year<th>Site<th>Staff<tr><td rowspan=2>2023<td>A<td>1<tr><td>B<td>2"
    assert located(saved("a.html", page))[1][1] == "Year: 2023; Site: B; Staff: 2"


def test_a_cell_merged_over_many_rows_holds_for_each(saved):
    page = "<table><tr><th>Year<th>Site<th>Staff<tr><td rowspan=1200>2023<td>A<td>1"
    document = docx.Document()
    table = document.add_table(3, 3)
    texts = ["Year", "Site", "Staff", "2023", "A", "1", "", "B", "2"]
    for cell, text in zip(table._cells, texts, strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table._tbl.extend(deepcopy(table._tbl[-1]) for _ in range(1198))
    document.save(out := io.BytesIO())
    for file in (saved("a.html", page + "<tr><td>B<td>2" * 1199), saved("a.docx", out.getvalue())):
        assert located(file)[1199:] == [("row 1200", "Year: 2023; Site: B; Staff: 2")]


def test_a_word_row_that_starts_late_keeps_its_columns(saved):
    document = docx.Document(io.BytesIO(word()))
    row = document.tables[0].rows[1]._tr
    row.remove(row.tc_lst[0])
    row.get_or_add_trPr().append(OxmlElement("w:gridBefore", {qn("w:val"): "1"}))
    document.save(out := io.BytesIO())
    assert located(saved("a.docx", out.getvalue()))[1] == ("Results, row 1", "Staff: 86")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: pdf(None, None, "A cover page with some words."), "OCR"),
        ("secret.pdf", lambda: locked(pdf("Text."), "key"), "is encrypted"),
        ("secret.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "has a password"),
        ("cut.pdf", lambda: pdf("Text.")[:200], "is damaged"),
        ("cut.docx", lambda: word()[:200], "is damaged"),
        ("blank.html", lambda: "<html><script>x</script></html>", "holds no text"),
        ("rows.csv", lambda: "a,b\n1,2\n", "is not a document"),
        ("huge.txt", lambda: "a" * (21 << 20), "past the limit"),
    ],
)
def test_a_file_without_readable_text_is_refused_with_the_cause(saved, name, make, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_passages(saved(name, make()))


def test_a_missing_library_names_the_extra(saved, monkeypatch):
    file = saved("a.pdf", pdf("Text."))
    monkeypatch.setitem(sys.modules, "pypdf", None)
    assert document_format(file) == "pdf"
    with pytest.raises(Refused, match='"documents" extra'):
        read_passages(file)


def test_sentences_do_not_end_at_abbreviations_or_decimals():
    sentences = ["Dr. Lee paid $1.5m in the U.S. in Jan. 2020.", "Why?", "好。", "是的"]
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.text("Ab1 .!。”", max_size=60), st.integers(1, 40))
def test_sentences_hold_all_of_the_text_unchanged(text, times):
    sentences = split_sentences(text := text * times)
    assert all(sentence in text and len(sentence) <= 1000 for sentence in sentences)
    assert "".join(sentences).replace(" ", "") == text.replace(" ", "")
