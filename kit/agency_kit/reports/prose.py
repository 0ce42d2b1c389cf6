"""What a model may write into a report: plain words, as the audit cannot check a figure in them."""

import re
import unicodedata

# Letters and the marks of a sentence, so nothing that is a placeholder, markup or a link.
_NOT_PLAIN = re.compile(r"[^\w ,;'’\"“”()/，。；、（）：？?—–.:-]|_|[.:](?=[A-Za-z0-9/])")
_ENGLISH = (
    r"zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
    r"|sixteen|seventeen|eighteen|nineteen|(twen|thir|for|fif|six|seven|eigh|nine)ty\w*"
    r"|(hundred|thousand|million|billion|trillion|dozen|lakh|crore|ten)(th)?s?|half|halv(e|ed|es|ing)"
    r"|(third|fourth|fifth|sixth|seventh|eighth|ninth)s?(?![ -](quarter|month|week))"
    r"|(a|one)[ -]quarter(?! (earlier|before|ago|later))|twice|thrice"
    r"|(doubl|tripl|trebl|quadrupl|quintupl)(e|ed|es|ing)(?![ -](check|count))|[a-z]{3,}fold"
    r"|per ?cent|percentage points?|basis points?|one (in|out of|point|dollar|euro|pound)"
)
_NUMERAL = "零〇一二两兩三四五六七八九十百千万萬亿億壹贰叁肆伍陆柒捌玖拾佰仟"
_CHINESE = (
    rf"分之|[一过近减大]半|半数|[翻几数]倍|翻.{{0,2}}番|腰斩|百分点|(?![万千]万)[{_NUMERAL}]{{2,}}"
    rf"|(?<![第同])[{_NUMERAL.replace('一', '')}数几上][成倍折元块个条位名家件笔单台天点万亿千百]"
    r"|一[成倍折元]"
)
_IDIOMS = re.compile(
    "一一|上[个一]|[上下]半年|数据|统一|唯一|(?<!分)之一|[逐单]一|千万[不别要]|零售"
)
_FIGURE = re.compile(rf"(?<![a-z])(?:{_ENGLISH})(?![a-z])|{_CHINESE}", re.IGNORECASE)


def prose_problem(text: str) -> str:
    """Why a model's words cannot stand in a report, as a complaint for it; empty if they can."""
    numeral = next((c for c in text if unicodedata.category(c).startswith("N")), "")
    figure = _FIGURE.search(_IDIOMS.sub(" ", unicodedata.normalize("NFKC", text)))
    if said := numeral or (figure and figure[0]):
        return f'Write no figures, in digits or in words, such as "{said}".'
    if sign := _NOT_PLAIN.search(text):
        return f"Write plain sentences, without links, markup or signs such as {sign[0]!r}."
    return ""
