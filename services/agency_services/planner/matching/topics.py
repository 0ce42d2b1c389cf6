"""Whether a team answers a clause. A team takes users' own nouns, but not a new subject."""

from itertools import dropwhile, pairwise, takewhile

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import Word
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.subjects import CHANGES, EACH, GoalSubject

_COMPUTING = ("calculate", "compute", "work_out", "算", "算算", "计算")
_PLACING = ("add", "put", "export", "attach", "load", "deliver", "导出", "导入", "添加", "加")
_ONTO = ("to", "into", "onto", "on", "in", "到")
_TELLING = ("是", "不", "没", "很", "太", "挺", "都", "在", "用", "attached", "follows")
_SHOWING = ("list", "show", "name", "列出", "列明", "标明", "指出", "分开看")
_OBLIGING = ("should", "must", "need", "needs", "ought", "应该", "必须", "需要")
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
    known, first = team.terms, clause.words[0]
    if _is_qualifier(clause):
        return True
    if clause.mood == "effect" or _puts_elsewhere(team, clause):
        return False
    if clause.mood == "work" and clause.action != "count":
        if clause.verb_at == 0 and first.chinese and first.role == "word" and first.term in known:
            return True  # a noun of the team's that begins as a verb does
        nouns = [word for word in clause.object if word.role == "word"]
        strange = nouns and len(clause.unknown(known, nouns)) == len(nouns)
        claimed = (
            (clause.is_question and clause.verb_at != 0)
            or not nouns
            or any(clause.action in each.actions for each in team.members)
        )
        return (
            clause.action in known
            and claimed
            and (not strange or clause.has("measure") or clause.points)
        )
    if clause.mood == "make":
        # "A record" is a new thing to make, where "the records" are a subject to report on.
        new = clause.has("indefinite") or clause.words[0].text == "把"
        new |= clause.sequel and not clause.has("article")
        made = team.last.products if new else known
        authored = clause.verb_at >= 0 and clause.words[clause.verb_at].text in ("write", "draft")
        if authored and not product(clause) and clause.unknown(known, clause.object):
            return False
        turned = list(dropwhile(lambda word: word.text != "成", clause.words))
        if not clause.opening and clause.unknown(known, turned):
            return False
        if new and clause.words[-1].text == "的" and not clause.object and clause.unknown(known):
            return False  # "一份新的" leaves the thing unsaid
        return all(word.term in made for word in product(clause) if word.role != "answer")
    if clause.mood in ("aside", "condition") or (clause.conjunct and not clause.has("article")):
        return True
    if _wants_new_data(team, clause):
        return False
    if all(each is clause or _is_remark(each) for each in subject.clauses):
        return True
    if clause.is_question and clause.joint == ":":
        return True
    if subject.may_ask(clause) and "document" in team.sorts:
        return True
    if is_background(subject, clause) or _is_statement(clause):
        return True
    return _asks_of_input(subject, clause) or _keeps_to_subject(subject, team, clause)


def product(clause: Clause) -> list[Word]:
    """The noun for the thing to be made, if it is more than "a table" or "the figures"."""
    return [word for word in clause.object[-1:] if word.role in ("word", "answer", "deed")]


def _puts_elsewhere(team: Team, clause: Clause) -> bool:
    """As "add them to our wish list" does."""
    words = clause.words
    if clause.verb_at < 0 or any(word.text == "together" for word in words):
        return False
    verb, later = words[clause.verb_at].text, not clause.opening
    placing = verb in _PLACING or (later and clause.action in ("merg", "fix", "remov"))
    onto = _ONTO if placing else ("to",) * (later and verb in ("flag", "report"))
    places = (words[at + 1 : at + 4] for at, word in enumerate(words) if word.text in onto)
    return any(clause.unknown(team.terms, place) for place in places)


def obliges(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    """A demand that is put as a statement: "the staff should get a bonus"."""
    words = clause.words
    at = next((at for at, word in enumerate(words) if word.text in _OBLIGING), 0)
    if not at or clause.is_request or clause.mood == "condition" or is_background(subject, clause):
        return False
    of_result = words[at - 1].role in ("answer", "data", "pronoun", "person")
    done = any(word.sense.verb == "effect" or word.text == "be" for word in words[at:])
    return not of_result and (done or bool(clause.unknown(team.terms, words[at:])))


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


def _is_remark(clause: Clause) -> bool:
    return clause.mood == "aside" or (clause.points and not clause.is_request)


def is_background(subject: GoalSubject, clause: Clause) -> bool:
    """A remark that leads up to the request. What is itself followed by "then" is a step."""
    clauses = subject.clauses
    at = next(at for at, each in enumerate(clauses) if each is clause)
    following = next((each for each in clauses[at + 1 :] if not each.conjunct), None)
    if not following or following.sequel or clause.sequel or clause.mood not in ("ask", "aside"):
        return False
    asked_yet = any(each.is_request for each in clauses[: at + 1])
    told = clause.verb_at > 0 and clause.opening and not clause.is_question
    return (told or not asked_yet) and not (following.joint == "and" and following.is_request)


def _is_statement(clause: Clause) -> bool:
    """It has no command's verb, and has a mark of telling or a subject that is no one's noun."""
    if clause.is_request or clause.sequel or clause.joint == "and":
        return False
    first = clause.words[0]
    told = any(word.text in _TELLING for word in clause.words[1:])
    told |= first.role == "article" and not clause.joint
    return told or first.role in ("person", "manner", "data", "answer") or first.text in _LIMITING


def _is_qualifier(clause: Clause) -> bool:
    """It says how, or how much of, the result is to be: "写短点", "多放几张图表"."""
    if clause.opening or clause.sequel or clause.mood not in ("make", "work"):
        return False
    words = clause.words
    if clause.mood == "make":
        return words[-1].text.endswith(("点", "些")) and not clause.has("indefinite", "preposition")
    return words[clause.verb_at].text[0] == "多" and words[-1].role == "answer"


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
    if subject.has_documents and clause.verb_at > 0 and not clause.is_request:
        return True  # it tells what one of them says
    if not strange or any(w.role == "word" and w.term in known for w in words + clause.tail):
        return True
    if head and head[0].role in ("data", "answer") and words[-1].role != "word":
        return True
    if clause is subject.clauses[0] and clause.verb_at >= 0:
        # "Analyse the…" opens the goal, so the team was chosen with these words in view.
        named = team in subject.named_teams or subject.is_only_reader(team)
        if named and clause.has("article", "answer"):
            return True
    if CHANGES & clause.terms.keys() or clause.points:
        return True
    owned = any(w.role == "pronoun" or w.text in _OWNING for w in words[clause.verb_at + 1 :])
    if owned and (clause.is_question or clause.has("measure") or clause.has_grouping):
        return True
    elsewhere = {w.term for c in subject.clauses if c is not clause for w in c.words}
    if clause.is_question and any(w.term in elsewhere or subject.is_facet(w) for w in strange):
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
