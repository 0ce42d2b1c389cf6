"""What a goal's words restrict each of a plan's deeds to, and which of them could not be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from agency import payloads
from agency.periods._time_words import fold
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.goals import ParsedGoal
from agency_services.planner.language.words import listed, name_words
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.planned_tasks import PlannedTask
from agency_services.planner.restrictions.facets import (
    Facet,
    facets_of,
    item_facets,
    item_schema,
    walked_list,
)
from agency_services.planner.restrictions.scopes import Scope, Served, scopes_of
from agency_services.planner.restrictions.selection import (
    Conditions,
    Selection,
    Vocabulary,
    narrow,
    read_selection,
)
from agency_services.planner.restrictions.tokens import (
    Phrase,
    Token,
    find,
    phrase_of,
    tokens_of,
    wordings,
)

_GENERAL = ("answer", "data", "thing")


@dataclass
class Restriction:
    step: PlannedTask
    facets: list[Facet]
    conditions: Conditions = field(default_factory=dict)
    unmet: list[str] = field(default_factory=list)
    """The goal's words that restrict it, and that no condition says."""
    doubts: list[str] = field(default_factory=list)
    """Other words of its own that its agents do not know."""
    chosen: Conditions = field(default_factory=dict)
    """The conditions that part its items from those of other deeds."""
    names_items: bool = True
    """False for a bare verb, which may share the next deed's object."""


def read_restrictions(
    reading: ParsedGoal, steps: Sequence[PlannedTask], served: Served, index: AgentIndex
) -> list[Restriction]:
    """For each task that has effects or is run for each item, in the goal's order."""
    deeds = [s for s in steps if s in served and (s.agent.has_effects or s.task.for_each)]
    deeds.sort(key=lambda step: min((c.words[0].start for c in served[step]), default=0))
    scopes, found = scopes_of(reading, served, deeds), list[Restriction]()
    for step in deeds:
        found.append(_Deed(reading, steps, served, step, index).read(scopes, found))
    for step in (step for step in steps if step in served and step not in deeds):
        if step.agent not in index.team_members and not step.agent.spec.uses_model:
            found.append(_Deed(reading, steps, served, step, index).read_whole_list())
    return found


class _Deed:
    def __init__(
        self,
        reading: ParsedGoal,
        steps: Sequence[PlannedTask],
        served: Served,
        step: PlannedTask,
        index: AgentIndex,
    ) -> None:
        self.reading, self.text, self.step, self.steps = reading, reading.goal.text, step, steps
        self.served, self.tokens, self.index = served, tokens_of(self.text), index
        self.walked = walked_list(step, steps)
        self.on_report = not self.walked and index.takes_report(step.agent)
        self.is_guarded = any(each.agent.spec.when for each in (step, *step.before))
        self.is_asked = any(
            team.reads_question
            for team in index.teams
            if team.last in {s.agent for s in step.before}
        )
        facets = [] if self.on_report or self.is_guarded else facets_of(step, steps, index)
        self.found = Restriction(step, facets)
        self.givers = [s for s in step.before if self.walked.partition(".")[0] == s.task.id] or [
            s
            for s in step.before
            if any("array" in offer.schema.types for offer in s.agent.offers) and not self.on_report
        ]

    def read(self, scopes: Sequence[Scope], earlier: Sequence[Restriction]) -> Restriction:
        vocabulary = self._vocabulary(scopes)
        for giver in self.givers:
            for clause in self.served.get(giver, ()):
                if not any(clause is own for own in self.served[self.step]):
                    self._read_source(giver, clause, vocabulary)
        read = []
        for scope in (scope for scope in scopes if self.step in scope.tasks):
            tokens = self._within(scope.start, scope.end, scope.clauses)
            selection = read_selection(tokens, self.found.facets, vocabulary, has_verb=scope.is_own)
            read.append((scope, tokens, selection))
        peers = [r for r in earlier if walked_list(r.step, self.steps) == self.walked and r.chosen]
        # With no earlier deed, "the rest" is what is not left out: "skip A, and file the rest".
        excludes = any(selection.excludes for _, _, selection in read)
        for scope, tokens, selection in read:
            if self._forbids_another_deed(scope):
                # "No bugs" may as well leave out the items of that kind.
                self.found.unmet += [scope.first.quote(self.text)] * bool(selection.conditions)
                continue
            words = self.text[scope.first.words[0].start : scope.end]
            is_met = self._is_met(scope, selection, tokens)
            is_met &= narrow(self.found.conditions, selection.conditions)
            if not scope.is_shared:
                narrow(self.found.chosen, selection.conditions)
            if selection.is_rest and self._is_plural(scope):
                is_met &= self._take_the_rest(peers) if peers else excludes
            if not is_met:
                self.found.unmet.append(words)
            elif scope.is_own and (selection.unread or selection.aims) and not self.on_report:
                self.found.doubts.append(words)
        if self.walked and not any(selection.is_rest for _, _, selection in read):
            own = [token for scope, tokens, _ in read if scope.is_own for token in tokens]
            self._share_items(own, vocabulary, earlier)
        return self.found

    def _forbids_another_deed(self, scope: Scope) -> bool:
        """As "no refunds" does. It is a negation and one word, which names another effect."""
        words, own = scope.first.words, self.step.agent
        if scope.first.mood != "negated" or len(scope.clauses) > 1 or len(words) != 2:
            return False
        names = {words[1].term, words[1].sense.action} - {""}
        others = (agent for name in names for agent in self.index.knowing.get(name, ()))
        return not names & _job_words(own) and any(
            agent.has_effects and names & _job_words(agent) for agent in others
        )

    def _share_items(
        self, tokens: Sequence[Token], vocabulary: Vocabulary, earlier: Sequence[Restriction]
    ) -> None:
        """In "file the urgent ones and refund them", the second deed has the first one's items."""
        found, words = self.found, self.served[self.step][0].quote(self.text)
        points = any(find(tokens, wordings("pointers")))
        named = any(find(tokens, vocabulary.nouns))
        takes_all = any(find(tokens, wordings("every"))) and not points
        found.names_items = bool(found.chosen) or points or named or takes_all
        same = [each for each in earlier if walked_list(each.step, self.steps) == self.walked]
        if not same:
            return
        if found.chosen and not same[-1].names_items:  # "refund and file the urgent ones"
            found.unmet.append(words)
        if not same[-1].conditions or takes_all:
            return
        own = {facet.source: facet for facet in found.facets}
        shared = {own.get(f.source, f): dict(c) for f, c in same[-1].conditions.items()}
        if found.chosen:
            unclear = any(find(tokens, [("them",)]))
        else:
            unclear = bool(same[-1].chosen) and named and not points
            unclear |= not narrow(found.conditions, shared)
            found.chosen = {own.get(f.source, f): c for f, c in same[-1].chosen.items()}
        found.unmet += [words] * unclear

    def read_whole_list(self) -> Restriction:
        """An agent that takes all the items at once cannot be given "the urgent ones"."""
        sources = [source for wire in self.step.task.inputs.values() for source in wire.sources]
        facets = [facet for source in sources for facet in item_facets(source, self.steps)]
        known = self._vocabulary([]).describing
        for clause in self.served[self.step] if facets else ():
            tokens = self._within(clause.words[0].start, clause.words[-1].end, [clause])
            strange = [token for token in tokens if token.start not in known]
            plain = Vocabulary(frozenset(), [], known, known)
            if read_selection(strange, facets, plain, has_verb=True).conditions:
                self.found.unmet.append(clause.quote(self.text))
        return self.found

    def _read_source(self, giver: PlannedTask, clause: Clause, vocabulary: Vocabulary) -> None:
        """In "fetch the urgent tickets and close them", the first clause restricts the second."""
        tokens = self._within(clause.words[0].start, clause.words[-1].end, [clause])
        verbs = [word for word in clause.words[:2] if word.text in listed("uses.fetching")]
        tokens = [t for t in tokens if not any(verb.start <= t.start < verb.end for verb in verbs)]
        selection = read_selection(tokens, self.found.facets, vocabulary, has_verb=True)
        # Its other words may tell of the user's input: "…in the notes of Monday's call".
        reads_input = giver.agent.takes.required & giver.agent.sources or giver.before
        loose = reads_input or giver.agent.spec.uses_model or not self.step.agent.has_effects
        left = selection.limiting if loose else selection.unread
        if not narrow(self.found.conditions, selection.conditions) or (
            left and not giver.agent.spec.uses_model
        ):
            self.found.unmet.append(clause.quote(self.text))

    def _is_met(self, scope: Scope, selection: Selection, tokens: Sequence[Token]) -> bool:
        acts, is_condition = self.step.agent.has_effects, scope.first.mood == "condition"
        if self.is_guarded and (is_condition or (scope.is_own and selection.limiting)):
            # The specs' own `when` decides it, but knows neither a figure nor its own opposite.
            return not (selection.excludes or (_has_comparison(tokens) and not self.is_asked))
        if is_condition:
            return not selection.unread or not (acts or selection.conditions)
        if self.on_report:
            return not (scope.is_own and (selection.limiting or _is_for_later(tokens)))
        # "…or not" and "don't refund it" leave out something, and do not say what.
        if selection.limiting or (
            selection.excludes and not (selection.conditions or selection.speaks_of_rest)
        ):
            return False
        reads_goal = self.step.agent.spec.uses_model and not self.walked
        asks = any(own is clause for own in scope.clauses for clause in self.served[self.step])
        strict = acts and asks and self._is_plural(scope) and not reads_goal
        return not (selection.unread and (selection.conditions or strict))

    def _is_plural(self, scope: Scope) -> bool:
        """Whether the deed is done to several things, so that any word may choose among them."""
        nouns = [word for word in scope.first.object if word.role in ("word", "deed", *_GENERAL)]
        return (
            bool(self.walked or self.givers or (nouns and _is_plural(nouns[-1].text)))
            and not self.on_report
        )

    def _take_the_rest(self, peers: Sequence[Restriction]) -> bool:
        """Leaves out what the earlier deeds on the same list chose."""
        own = {facet.source: facet for facet in self.found.facets}
        for peer in peers:
            (facet, comparisons), *more = peer.chosen.items()
            opposite = comparisons["not"] if comparisons.keys() == {"not"} else {"not": comparisons}
            if (
                more
                or peer.unmet
                or not narrow(self.found.conditions, {own.get(facet.source, facet): opposite})
            ):
                return False
        return True

    def _within(self, start: int, end: int, clauses: Sequence[Clause]) -> list[Token]:
        verbs = [
            clause.words[clause.verb_at]
            for clause in clauses
            if clause.verb_at >= 0 and clause.mood != "aside" and clause.mood != "condition"
        ]
        return [
            token
            for token in self.tokens
            if start <= token.start < end and not any(v.start <= token.start < v.end for v in verbs)
        ]

    def _vocabulary(self, scopes: Sequence[Scope]) -> Vocabulary:
        step = self.step
        values = {at for each in (step, *step.before) for at in self._value_places(each)}
        sources = {at for each in step.before for at in self._known_places(each.agent)}
        own = self._known_places(step.agent)
        words = (word for clause in self.reading.clauses for word in clause.words)
        general = {at for w in words if w.role in _GENERAL for at in range(w.start, w.end)}
        # An agent that gets one item at a time cannot be the one that chooses among them.
        describing = values | sources | (set() if self.walked else own)
        job = frozenset(phrase_of(step.agent.capability))
        known = frozenset(describing | own | general)
        return Vocabulary(job, list(self._nouns(scopes)), known, frozenset(describing))

    def _nouns(self, scopes: Sequence[Scope]) -> Iterator[Phrase]:
        """What the items are called: in the schemas, or by both their giver and the deed."""
        if item := self.walked and item_schema(self.walked, self.steps):
            names = [str(form.keywords.get("title", "")) for form in item.forms]
            names += [*self.step.task.for_each, self.walked.partition(".")[2]]
            yield from (phrase_of(name)[-1:] for name in names)
        shared = {
            t for giver in self.givers for t in giver.agent.terms
        } & self.step.agent.terms.keys()
        for scope in (scope for scope in scopes if not self.on_report):
            last = scope.first.object[-1:] if scope.is_own and self.step in scope.tasks else []
            for word in (word for clause in scope.clauses for word in clause.words):
                several = (
                    word in last and _is_plural(word.text) and word.term in self.step.agent.terms
                )
                if (
                    word.chinese
                    and word.term in shared
                    and word.role == "word"
                    and self._ends_phrase(word.end)
                ) or (several and not self.walked):
                    yield phrase_of(word.text)

    def _ends_phrase(self, at: int) -> bool:
        """Whether a Chinese noun is the one that its giver's statements end with."""
        return any(
            fold(e).rstrip("。.").endswith(fold(self.text[at - 2 : at]))
            for g in self.givers
            for e in (*g.agent.spec.examples, g.agent.spec.description)
        )

    def _known_places(self, agent: AgentProfile) -> set[int]:
        """Where the goal has words of the agent's name, inputs, examples or first sentence."""
        spec = agent.spec
        said = [spec.capability, *agent.takes.fields, *spec.examples]
        said.append(spec.description.replace("。", ". ").partition(". ")[0][:400])
        keys = {key for text in said for key in phrase_of(text) if not key > "\u3400"}
        pairs = {pair for text in said for pair in pairwise(phrase_of(text))}
        places = {token.start for token in self.tokens if token.key in keys}
        for first, second in pairwise(self.tokens):
            if (first.key, second.key) in pairs:
                places |= {first.start, second.start}
        terms = {term for phrase in agent.phrases for term in phrase} | {
            w.term for w in name_words(spec.capability)
        }
        for word in (word for clause in self.reading.clauses for word in clause.words):
            if word.term and word.term in terms and word.role != "measure":
                places.update(range(word.start, word.end))
        return places

    def _value_places(self, step: PlannedTask) -> Iterator[int]:
        for name, data in step.task.params.items():
            value = payloads.loads(data)
            for each in value if isinstance(value, list) else [value]:
                for place in find(self.tokens, [phrase_of(str(each))] * (name != "question")):
                    yield from (self.tokens[at].start for at in place)


def _job_words(agent: AgentProfile) -> set[str]:
    return agent.actions | {word.term for word in name_words(agent.capability)}


def _is_plural(noun: str) -> bool:
    return noun.endswith("s") and not noun.endswith(("ss", "us", "is"))


def _has_comparison(tokens: Sequence[Token]) -> bool:
    phrases = [phrase for name in ("gt", "ge", "lt", "le") for phrase in wordings(f"before.{name}")]
    following = (token for place in find(tokens, phrases) for token in tokens[place.stop :][:2])
    return any(token.key[0].isdecimal() for token in following)


def _is_for_later(tokens: Sequence[Token]) -> bool:
    purpose = min(
        (place.start for place in find(tokens, wordings("purposes"))), default=len(tokens)
    )
    deadlines = list(find(tokens, wordings("deadlines")))
    return any(
        not any(place.start == each.stop or place.stop == each.start for each in deadlines)
        for place in find(tokens[:purpose], wordings("later"))
    )
