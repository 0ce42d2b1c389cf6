"""What a spec says that its agent does, takes and gives."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from agency._contracts.bindings import takes_source
from agency._contracts.schemas import CARRIERS, Schema, misfit, parse_schema
from agency.v1.spec_pb2 import AgentSpec
from agency_services.planner.language.clauses import Clause, gist
from agency_services.planner.language.cues import cue_terms, read_cue
from agency_services.planner.language.grammar import read_clauses
from agency_services.planner.language.words import Word, name_words, read_words

# How much a term says of an agent, by where its spec has it.
NAMED, EXEMPLIFIED, DESCRIBED = 2.0, 1.0, 0.5

_DOCUMENTS = (".html", ".md", ".pdf", ".docx", ".txt")
_MOST_TEXT = 4000


def own_kinds(schema: Schema) -> frozenset[str]:
    """The kinds that say what a value means, rather than how it travels."""
    return schema.kinds - CARRIERS


@dataclass(frozen=True, eq=False)
class Offer:
    """An agent's output, or one field of it."""

    agent: "AgentProfile"
    field: str
    schema: Schema


class AgentProfile:
    def __init__(self, spec: AgentSpec) -> None:
        self.spec, self.capability = spec, spec.capability
        self.takes, self.gives = parse_schema(spec.input_schema), parse_schema(spec.output_schema)
        self.terms: dict[str, float] = {}
        self.phrases: list[dict[str, float]] = []
        """The terms of each short statement of its job."""
        self.actions: set[str] = set()
        """The verbs that those statements open with."""
        self.products: set[str] = set()
        """The things that those statements say it makes."""
        self.gists: list[set[str]] = []
        """What each example says."""
        self.takes_questions = spec.HasField("questions")
        self.cues = [read_cue(cue) for cue in spec.questions.cues]
        self._read_text()

    def __repr__(self) -> str:
        return self.capability

    def _read_text(self) -> None:
        spec = self.spec
        described = _affirmed(spec.description)
        for clause in described:
            self.terms |= dict.fromkeys(clause.terms, DESCRIBED)
        self._state(described[:1])
        self.terms |= {term: EXEMPLIFIED for cue in self.cues for term in cue_terms(cue)}
        for example in spec.examples:
            clauses = _affirmed(example)
            self._state(clauses)
            self.gists += filter(None, [gist(clauses)])
            # In "…by region or channel" the list tells how to slice, not what the subject is.
            sliced = {w.term for c in clauses if c.has_grouping for w in c.tail if not w.chinese}
            self.terms = dict.fromkeys(sliced - {""}, DESCRIBED) | self.terms
            for term in {term for clause in clauses for term in clause.terms} - sliced:
                self.terms[term] = min(NAMED, max(EXEMPLIFIED, self.terms.get(term, 0) + 0.5))
        named = name_words(spec.capability)
        self._state(read_clauses(" ".join(word.text for word in named).replace("_", " "))[:1])
        self.actions |= {word.sense.action for word in named if word.role in ("deed", "beyond")}
        self.actions |= {word.term for word in named[:1] if word.role == "word"}
        for words in [named] if spec.name == spec.capability else [named, name_words(spec.name)]:
            # The first of several words is mostly a verb, which says little of the subject.
            verb = words[:1] if words[1:] else []
            self.terms = {word.term: DESCRIBED for word in verb if word.term} | self.terms
            self.terms |= {word.term: NAMED for word in words[len(verb) :] if word.term}
        for kind in own_kinds(self.gives):
            self.terms |= {word.term: NAMED for word in name_words(kind)[:1] if word.term}
        for name in spec.deliverables:
            self.terms = {w.term: DESCRIBED for w in name_words(name) if w.term} | self.terms

    def _state(self, clauses: list[Clause]) -> None:
        for index, clause in enumerate(clauses):
            # An example may go on "…and send it to me" without making this agent the sender.
            if index and clause.mood == "effect" and not self.spec.effects:
                continue
            if any(clause.wording.values()) and (not index or clause.mood != "aside"):
                self.phrases.append(clause.wording)
                self.actions.add(clause.action)
                if clause.mood == "make":
                    self.products.update(word.term for word in clause.object[-1:])

    def stands_in_for(self, other: "AgentProfile") -> bool:
        """Whether it gives, delivers and acts as the other does."""
        return (
            not misfit(self.gives, other.gives)
            and own_kinds(self.gives) == own_kinds(other.gives)
            and set(self.spec.deliverables) >= set(other.spec.deliverables)
            and self.has_effects == other.has_effects
        )

    @cached_property
    def offers(self) -> list[Offer]:
        fields = {name: self.gives.field(name) for name in self.gives.fields}
        parts = [Offer(self, name, part) for name, part in fields.items() if part]
        return [Offer(self, "", self.gives), *([] if "file" in self.gives.kinds else parts)]

    @cached_property
    def writes_document(self) -> bool:
        """Whether it delivers something to read, which can answer questions in any wording."""
        return any(PurePosixPath(name).suffix in _DOCUMENTS for name in self.spec.deliverables)

    @cached_property
    def has_effects(self) -> bool:
        return self.spec.effects or any(tool.effects for tool in self.spec.tools)

    @cached_property
    def sources(self) -> set[str]:
        """The inputs that `-i` can fill."""
        return {name for name, schema in self.takes.fields.items() if takes_source(schema)}

    @cached_property
    def destinations(self) -> set[str]:
        """The names of the values that say where its effect goes."""
        return {path.rpartition(".")[2] for path in self.spec.destinations}

    @cached_property
    def templates(self) -> list[list[Word]]:
        """Its examples that hold a `{parameter}`."""
        return [read_words(example) for example in self.spec.examples if "{" in example]


@lru_cache(maxsize=256)  # agents share examples, and a description is often one
def _affirmed(text: str) -> list[Clause]:
    return [clause for clause in read_clauses(text[:_MOST_TEXT]) if clause.mood != "negated"]


@lru_cache(maxsize=4096)
def profile_of(spec: bytes) -> AgentProfile:
    """By the serialised spec, so that one agent joining does not make the rest be read again."""
    return AgentProfile(AgentSpec.FromString(spec))
