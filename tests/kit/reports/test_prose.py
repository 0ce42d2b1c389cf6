import pytest

from agency_kit.reports import prose_problem


@pytest.mark.parametrize(
    "text",
    [
        *("Up 12.", "Up １２.", "Up ٣.", "Up ½.", "Up Ⅻ.", "Up ②.", "Up ｔｅｎ."),
        *("Nine million came in.", "Up by twenty-five.", "Sales doubled.", "It halved."),
        *("A third of it.", "A quarter of it.", "Twice as much.", "A tenfold rise.", "Two shops."),
        *("One in each lot.", "Up one percent.", "Up a few per cent.", "Tens of shops."),
        *(
            "增长了三成。",
            "下降百分之五。",
            "销售额九百万。",
            "翻了一番。",
            "减少一半。",
            "两倍于去年。",
        ),
        *(
            "壹佰万元。",
            "三分之一的门店。",
            "有五家门店。",
            "近乎腰斩。",
            "损失上亿。",
            "一千万元。",
        ),
    ],
)
def test_a_figure_is_found_however_it_is_written(text):
    assert "no figures" in prose_problem(text)


@pytest.mark.parametrize(
    "text",
    [
        *("See {fx}.", "<b>Up</b>", "**Up**", "[a](b)", "Go to shop.example now", "https://x"),
        *("a@b", "Up\n# Audit", "Up _so_", "ni\u200bne", "Up $", "Up %"),
    ],
)
def test_markup_placeholders_and_links_are_found(text):
    assert prose_problem(text)


@pytest.mark.parametrize(
    "text",
    [
        "One region stands out: the West, which often does; it's worth a look (soon).",
        "The third quarter was weaker than a quarter earlier, so double-check the tenders.",
        "第三季度的下滑集中在华东，建议进一步核实零售渠道，这是一个值得关注的信号。",
        "上半年十分平稳，同一家门店上个月的表现一般。",
    ],
)
def test_plain_words_pass(text):
    assert prose_problem(text) == ""
