import pytest

from agency import Refused, payloads


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("MÊS;VENDAS\nMarço;1", "cp1252"),
        ("请处理第三季度的销售数据，并生成报告。", "gbk"),
        ("naïve", "utf-8-sig"),
        ("naïve", "utf-16"),
        ("請處理第三季度的銷售資料。", "big5"),
        ("Продажи за третий квартал", "cp1251"),
        ("a" * 500_000 + " naïve 销售", "utf-8"),
    ],
    ids=lambda value: value[:12],
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert payloads.decode_text(text.encode(encoding), "notes.txt") == text


def test_text_in_an_unclear_encoding_is_refused():
    with pytest.raises(Refused, match=r"encoding of notes.txt is unclear"):
        payloads.decode_text("Region: Юг".encode("cp1251"), "notes.txt")


def test_binary_data_is_not_text():
    with pytest.raises(Refused, match="not a text file"):
        payloads.decode_text(bytes(range(256)) * 8, "notes.txt")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "1,000,000 values"),
        ("&a [*a]", "1,000,000 values"),
        ("[" * 100_000, "nest"),
        ("a: 1\nb: {c: [a], d: 1}\na: 2\n", '"a" twice'),
        ("a: [1", "not valid YAML at line"),
    ],
    ids=["aliases", "cycle", "nesting", "duplicate", "syntax"],
)
def test_yaml_that_would_mislead_or_explode_is_refused(text, message):
    with pytest.raises(Refused, match=message):
        payloads.load_yaml(text, "plan.yaml")


def test_a_column_of_chinese_dates_does_not_hide_the_encoding():
    days = [f"{2021 + n // 336}年{1 + n // 28 % 12}月{1 + n % 28}日" for n in range(300)]
    places = ["华东", "华南", "华北", "西南"]
    rows = (f"{day},{places[n % 4]},客户{n},{n}\n" for n, day in enumerate(days * 5))
    text = "日期,地区,客户,销售额\n" + "".join(rows)
    assert payloads.decode_text(text.encode("gbk"), "sales.csv") == text
