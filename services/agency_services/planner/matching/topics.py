"""Whether a team answers a clause. A team takes users' own nouns, but not a new subject."""

from itertools import pairwise, takewhile

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import Word, stem
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.other_jobs import is_background
from agency_services.planner.matching.subjects import GoalSubject

EACH = ("by", "per", "each", "各", "各个", "按", "每个")
CHANGES = {*map(stem, ("fall", "rise", "unusual", "change", "trend", "perform", "compare"))}
_COMPUTING = ("calculate", "compute", "work_out", "算", "算算", "计算")
_TELLING = ("是", "不", "没", "很", "太", "挺", "都", "在", "用", "attached", "follows")
_SHOWING = ("list", "show", "name", "列出", "列明", "标明", "指出", "分开看")
_LIMITING = ("just", "only", "只", "仅")
_CHOOSING = ("吗", "还是", "是不是", "是否", "有没有", "多少")
_FURTHER = ("more", "additional", "further", "extra", "newer", "更多")
_OWNING = (
    "i",
    "should",
    "该",
    "应该",
    "they",
    "these",
    "those",
    "we",
    "our",
    "us",
    "这些",
    "这批",
    "我们",
    "我们的",
    "其中",
    "分别",
)


def team_answers(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    if team.reads_question and "document" not in subject.sorts:
        return True
    if clause.is_deed or clause.mood == "make":
        return True
    if clause.mood in ("aside", "condition") or (clause.conjunct and not clause.has("article")):
        return True
    if _wants_new_data(team, clause):
        return False
    if all(each is clause or _is_remark(each) for each in subject.clauses):
        return team in subject.named_teams or not _is_trivia(clause)
    if clause.is_question and clause.joint == ":":
        return True
    if "document" in subject.sorts and (clause.is_question or clause.opening):
        return True
    if is_background(subject, clause) or _is_statement(clause):
        return True
    return _asks_of_input(subject, clause) or _keeps_to_subject(subject, team, clause)


def _wants_new_data(team: Team, clause: Clause) -> bool:
    """As "get more of them" and "calculate the bonus" do, whatever else they say."""
    if clause.verb_at < 0 or clause.opening or clause.is_question:
        return False
    verb, *rest = clause.words[clause.verb_at :]
    if verb.text in ("找", "查找") and rest and rest[0].text in ("几", "一些", "些"):
        return clause.sequel
    if verb.text == "get" and any(w.role == "word" and w.text.endswith("ed") for w in rest[1:4]):
        return True  # "get it signed" has it done
    if verb.text[0] == "给" and any(word.text == "的" for word in rest):
        return bool(clause.unknown(team.terms, rest[-1:]))  # it names who is to get something
    if clause.has("measure"):
        return False
    if verb.text in _COMPUTING:
        return bool(clause.unknown(team.terms, clause.object[-1:]))
    return any(a.text in _FURTHER and b.role == "word" for a, b in pairwise(rest[:3]))


def _is_trivia(clause: Clause) -> bool:
    """Only a date ties "who won the cup in 2018?" to any data."""
    who = any(word.text in ("who", "谁") for word in clause.words)
    return who and clause.opening and not clause.has("measure", "data", "answer", "person")


def _is_remark(clause: Clause) -> bool:
    return clause.mood == "aside" or (clause.points and not clause.is_request)


def _is_statement(clause: Clause) -> bool:
    """It has no command's verb, and has a mark of telling or a subject that is no one's noun."""
    if clause.is_request or clause.sequel or clause.joint == "and":
        return False
    first = clause.words[0]
    told = any(word.text in _TELLING for word in clause.words[1:])
    told |= first.role == "article" and not clause.joint
    return told or first.role in ("person", "manner", "data", "answer") or first.text in _LIMITING


def _asks_of_input(subject: GoalSubject, clause: Clause) -> bool:
    """A question is about what was given, unless it is tacked on to a request as a new one."""
    if not subject.inputs or clause.sequel:
        return False
    if not clause.is_question:
        return not clause.joint and clause.words[clause.verb_at].text in _SHOWING
    earlier = takewhile(lambda each: each is not clause, subject.clauses)
    closed = clause.words[0].role in ("auxiliary", "preposition")
    closed |= any(word.text in _CHOOSING for word in clause.words)
    return closed or not any(each.is_request for each in earlier)


def _keeps_to_subject(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    """Whether something ties a question to the team's data, besides sounding like one about it."""
    known, head, words = team.terms, clause.object[-1:], clause.words
    # A lone Chinese character or a participle is seldom a subject.
    strange = [w for w in clause.unknown(known) if len(w.text) > 1 and not w.text.endswith("ed")]
    if clause.sequel and not clause.is_question:
        strange = clause.unknown(known)
    if _may_be_a_deed(clause, strange):
        return False
    if "document" in subject.sorts and clause.verb_at > 0 and not clause.is_request:
        return True  # it tells what one of them says
    if not strange or any(w.role == "word" and w.term in known for w in words + clause.tail):
        return True
    if head and head[0].role in ("data", "answer") and words[-1].role != "word":
        return True
    if clause is subject.clauses[0] and clause.verb_at >= 0:
        # "Analyse the…" opens the goal, so the team was chosen with these words in view.
        named = team in subject.named_teams
        if named and clause.has("article", "answer"):
            return True
    if CHANGES & clause.terms.keys() or clause.points:
        return True
    owned = any(w.role == "pronoun" or w.text in _OWNING for w in words[clause.verb_at + 1 :])
    if owned and (clause.is_question or clause.has("measure") or clause.has_grouping):
        return True
    elsewhere = {w.term for c in subject.clauses if c is not clause for w in c.words}
    if clause.is_question and any(
        w.term in elsewhere or any(w.term in t.terms for t in subject.ranked_teams) for w in strange
    ):
        return True
    if not (head or clause.sequel) and clause.has("time") and subject.goal.period:
        return True
    if not clause.unknown(known, head) and any(word.text in EACH for word in words):
        return True
    return _is_follow_up(clause, strange)


def _may_be_a_deed(clause: Clause, strange: list[Word]) -> bool:
    """A later Chinese clause that opens with an unknown word may open with its verb."""
    first, bare = clause.words[0], not (clause.is_request or clause.has("measure") or clause.points)
    return bare and not (clause.opening or clause.joint) and first.chinese and first in strange


def _is_follow_up(clause: Clause, strange: list[Word]) -> bool:
    """A question that brings in no new thing, such as "and what are people unhappy about?"."""
    words = clause.words
    if clause.sequel:
        return False
    if strange[0].chinese:
        # Unknown words that come as lone pairs of characters are verbs and adverbs, not names.
        starts = {word.start for word in strange}
        long = any(start + 1 in starts and start + 2 in starts for start in starts)
        return not long and (clause.is_question or clause.has("measure"))
    if any(a.text == "which" and b.role in ("stop", "auxiliary") for a, b in pairwise(words)):
        return True  # "which is worst?" chooses among things already spoken of
    if clause.joint == "and" and words[0].role == "question" and words[-1].role == "auxiliary":
        return True  # "…and what the snag is" goes on from "tell me"
    opens = any(word.text in ("what", "who", "where") for word in words[:3])
    return opens and not clause.has("article", "indefinite", "value") and words[-1].role != "word"
