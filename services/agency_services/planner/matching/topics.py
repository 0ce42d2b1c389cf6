"""Whether a further clause keeps to the subject of a team that cannot decline it."""

from itertools import pairwise

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import Word, listed
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.other_jobs import is_background
from agency_services.planner.matching.subjects import GoalSubject


def keeps_to_subject(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    """A team that reads its question against a table declines what it cannot answer. Any other
    would pass over "…and which airline is best?", so such a clause must share some noun."""
    has_documents = "document" in subject.sorts
    if (team.reads_question and not has_documents) or clause.mood != "ask":
        return True
    earlier = subject.clauses[: next(at for at, c in enumerate(subject.clauses) if c is clause)]
    if all(each.mood != "ask" and not each.is_request for each in earlier):
        return True
    if _wants_more_data(clause):
        return False
    if (clause.conjunct and not clause.has("article")) or is_background(subject, clause):
        return True
    if clause.is_question and (has_documents or clause.joint == ":"):
        return True
    if not (clause.is_request or clause.sequel or clause.joint == "and"):
        return True  # a remark
    known = {*team.terms, *(term for each in earlier for term in each.terms)}
    strange = clause.unknown(known)
    if clause.is_question or not clause.sequel:
        # A lone Chinese character or a participle is seldom a subject.
        strange = [word for word in strange if len(word.text) > 1 and not word.text.endswith("ed")]
    words = [*clause.words, *clause.tail]
    if not strange or clause.points or any(w.role == "word" and w.term in known for w in words):
        return True
    asks = clause.is_question or clause.has("measure") or clause.has_grouping
    owned = any(word.role == "pronoun" or word.text in listed("uses.owning") for word in words)
    return asks and (owned or not _names_something(clause, strange))


def _names_something(clause: Clause, strange: list[Word]) -> bool:
    """False for "what are people unhappy about?", whose unknown words are no new subject."""
    if strange[0].chinese:  # lone pairs of characters are verbs and adverbs
        starts = {word.start for word in strange}
        return clause.sequel or any({start + 1, start + 2} <= starts for start in starts)
    opens = any(word.text in ("what", "who", "where") for word in clause.words[:3])
    return not opens or clause.has("article", "indefinite") or clause.words[-1].role == "word"


def _wants_more_data(clause: Clause) -> bool:
    """As "find newer studies" and "get it signed" do, whatever else they say."""
    if clause.verb_at < 0 or clause.is_question:
        return False
    verb, *rest = clause.words[clause.verb_at :]
    if verb.text in ("找", "查找") and rest and rest[0].text in ("几", "一些", "些"):
        return clause.sequel
    if verb.text == "get" and any(w.role == "word" and w.text.endswith("ed") for w in rest[1:4]):
        return True
    further = listed("uses.further")
    return any(a.text in further and b.role == "word" for a, b in pairwise(rest[:3]))
