"""Short phrases that set some comments apart from the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agency.extras import needs

# Words of grammar and words that fit any subject, with which no phrase starts or ends.
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about after again all also always am an and any are as at bad be because been before
        being best but by can cannot could day days did do does doing even ever every for from get
        gets getting good got great had has have he her here him his how i if in into is it item
        its just like me month months more most much my need never nice no not now of off on one
        only or our out over people please product really she should so some still such than that
        the their them then there these they thing things this those time to too up us use used
        using very want was way we week weeks well were what when where which while who why will
        with within work worked works worst would year years yet you your
        没有 不能 无法 可以 觉得 感觉 希望 知道 请问 东西 时候""",
    )
)
_RUN = re.compile(r"([\u3400-\u9fff]+)|((?:[^\W\d_\u3400-\u9fff]+(?:['’-][a-z]+)? ?)+)")
_LONGEST_TEXT = 400
_MOST_PHRASES = 15


def phrases_in(text: str) -> set[str]:
    """Up to three words; in Chinese, up to two nouns or verbs."""
    return set(_phrases(text[:_LONGEST_TEXT].lower()))


def _chinese_phrases(run: str) -> Iterator[str]:
    with needs("feedback"):
        import rjieba

    words = [
        word if len(word) > 1 and part[0] in "nv" and word not in _FUNCTION_WORDS else ""
        for word, part in rjieba.tag(run)
    ]
    yield from filter(None, words)
    yield from (first + second for first, second in pairwise(words) if first and second)


def _phrases(text: str) -> Iterator[str]:
    for chinese, spaced in _RUN.findall(text):
        if chinese:
            yield from _chinese_phrases(chinese)
        words = spaced.split()
        apt = [len(w) > 1 and w not in _FUNCTION_WORDS and not {*"'’"} & {*w} for w in words]
        for size in (1, 2, 3):
            for i in range(len(words) - size + 1):
                if apt[i] and (apt[i + size - 1] or (size > 1 and words[i + size - 1] == "up")):
                    yield " ".join(words[i : i + size])


def telling_phrases(
    inside: Sequence[set[str]], everywhere: Counter[str], least_share: float
) -> dict[str, float]:
    """Those that `least_share` of the comments inside have, and few others do; the best first."""
    counts = Counter(phrase for phrases in inside for phrase in phrases)
    least = max(least_share * len(inside), min(2, len(inside) / 2))
    scores = {
        phrase: count / len(inside) * (count / max(everywhere[phrase], count)) ** 0.5
        for phrase, count in counts.items()
        if count >= least
    }
    best = sorted(scores, key=lambda phrase: (-scores[phrase], -len(phrase), phrase))
    return {phrase: scores[phrase] for phrase in best[:_MOST_PHRASES]}


def written_as(phrase: str, texts: Sequence[str]) -> str | None:
    """The phrase in the letter case that one of the texts has, preferably its own."""
    found = [m[0] for text in texts if (m := re.search(re.escape(phrase), text, re.IGNORECASE))]
    return phrase if phrase in found else next(iter(found), None)
