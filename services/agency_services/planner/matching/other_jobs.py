"""The parts of a goal that are known to be no question for a team, whatever its data holds."""

from itertools import dropwhile

from agency_services.planner.language.clauses import DETERMINERS, Clause
from agency_services.planner.language.words import Word, channels, listed
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.handover import only_wishes_format
from agency_services.planner.matching.subjects import GoalSubject


def is_other_job(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    """An effect, work that the team does not do, or a thing that it does not make."""
    if _is_qualifier(clause) or only_wishes_format(team, clause):
        return False
    if team.reads_question and may_be_about_data(subject, clause):
        return False
    if clause.mood == "effect" or _puts_elsewhere(team, clause):
        return True
    if clause.mood not in ("work", "make") or clause.action == "count":
        return False
    if team.reads_question and subject.sorts - {"document"} and _continues_list(clause):
        return False
    if clause.action == "remov" and team.reads_question and len(subject.clauses) > 1:
        return not any(clause.object) or clause.has("data")  # "remove returns" filters a question
    # Only the data can tell whether "discount rate by month" opens with a verb or a column.
    asks = not any(each.is_request and each is not clause for each in subject.clauses)
    unlisted = clause.mood == "make" or clause.words[clause.verb_at].role != "deed"
    if team.reads_question and "document" not in subject.sorts and asks and unlisted:
        return not subject.data
    return not (_does_work(team, clause) if clause.mood == "work" else _makes(team, clause))


def _continues_list(clause: Clause) -> bool:
    """As "top products" does "a report covering totals". "A slide deck" would be a new thing."""
    return clause.conjunct and clause.mood == "make" and not clause.has("indefinite", "medium")


def may_be_about_data(subject: GoalSubject, clause: Clause) -> bool:
    """Whether a deed's verb may name something in a table: "pay by month", "买了两件的人"."""
    if not clause.is_deed or not subject.data or "document" in subject.sorts or clause.sequel:
        return False
    if clause.words[clause.verb_at].sense.verb == "ask":
        return False  # "tell Al by mail whether…"
    words = clause.words[max(clause.verb_at, 0) + 1 :]
    if any(word.role in DETERMINERS or word.text in listed("uses.onto") for word in words[:2]):
        return False
    if any(word.text in listed("uses.receiving") or "@" in word.text for word in clause.words):
        return False
    counts = clause.is_question or any(word.text in listed("uses.counting") for word in words)
    start = clause.words[0].start
    if glued := next((c for c in subject.clauses if c.words[-1].end == start), None):
        return counts or glued.is_question or "count" in glued.terms
    terse = clause.verb_at == 0 and (clause.has_grouping or clause.has("measure"))
    return clause.opening and clause.verb_at >= 0 and (counts or terse)


def may_be_a_column(subject: GoalSubject, clause: Clause, term: str) -> bool:
    """A question may speak of a "phone" or "forecast" in its data. "As a video" asks for one."""
    if clause.mood not in ("ask", "aside") and clause.action != "count":
        return False
    places = [at for at, word in enumerate(clause.words) if word.term == term]
    before = {word.text for at in places for word in clause.words[max(at - 2, 0) : at]}
    if not places:  # it is about the future, which a table may hold: "due next month"
        predicts = any(word.text in listed("uses.predicting") for word in clause.words)
        return bool(subject.data) and clause.opening and clause.is_question and not predicts
    new_request = clause.sequel or (clause.joint == "and" and clause.is_request)
    new_request |= term in channels() and clause.is_request and not clause.is_question
    return bool(subject.data) and not new_request and not before & listed("uses.forms")


def _does_work(team: Team, clause: Clause) -> bool:
    known, first = team.terms, clause.words[0]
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


def _makes(team: Team, clause: Clause) -> bool:
    # "A record" is a new thing to make, where "the records" are a subject to report on.
    known, new = team.terms, clause.has("indefinite") or clause.words[0].text == "把"
    new |= clause.sequel and not clause.has("article")
    authored = clause.verb_at >= 0 and clause.words[clause.verb_at].text in ("write", "draft")
    if authored and not product(clause) and clause.unknown(known, clause.object):
        return False
    turned = list(dropwhile(lambda word: word.text != "成", clause.words))
    if not clause.opening and clause.unknown(known, turned):
        return False
    if new and clause.words[-1].text == "的" and not clause.object and clause.unknown(known):
        return False  # "一份新的" leaves the thing unsaid
    made = team.last.products if new else known
    return all(word.term in made for word in product(clause) if word.role != "answer")


def product(clause: Clause) -> list[Word]:
    """The noun for the thing to be made, if it is more than "a table" or "the figures"."""
    return [word for word in clause.object[-1:] if word.role in ("word", "answer", "deed")]


def _puts_elsewhere(team: Team, clause: Clause) -> bool:
    """As "add them to our wish list" does."""
    words = clause.words
    if clause.verb_at < 0 or any(word.text == "together" for word in words):
        return False
    verb, later = words[clause.verb_at].text, not clause.opening
    placing = verb in listed("uses.placing") or (
        later and clause.action in ("merg", "fix", "remov")
    )
    onto = listed("uses.onto") if placing else ["to"] * (later and verb in ("flag", "report"))
    places = (words[at + 1 : at + 4] for at, word in enumerate(words) if word.text in onto)
    return any(clause.unknown(team.terms, place) for place in places)


def obliges(subject: GoalSubject, team: Team, clause: Clause) -> bool:
    """A demand that is put as a statement: "the staff should get a bonus"."""
    words = clause.words
    at = next((at for at, word in enumerate(words) if word.text in listed("uses.obliging")), 0)
    if not at or clause.is_request or clause.mood == "condition" or is_background(subject, clause):
        return False
    of_result = words[at - 1].role in ("answer", "data", "pronoun", "person")
    done = any(word.sense.verb == "effect" or word.text == "be" for word in words[at:])
    return not of_result and (done or bool(clause.unknown(team.terms, words[at:])))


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


def _is_qualifier(clause: Clause) -> bool:
    """It says how, or how much of, the result is to be: "写短点", "多放几张图表"."""
    if clause.opening or clause.sequel or clause.mood not in ("make", "work"):
        return False
    words = clause.words
    if clause.mood == "make":
        return words[-1].text.endswith(("点", "些")) and not clause.has("indefinite", "preposition")
    return words[clause.verb_at].text[0] == "多" and words[-1].role == "answer"
