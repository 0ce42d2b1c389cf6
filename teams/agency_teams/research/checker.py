"""The checker: it gets only the claims and the sources, and looks for each claim in every one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from agency import Context, InputError, agent
from agency.errors import AgencyError
from agency_teams.research.answers import Answerer
from agency_teams.research.comparison import compare_total
from agency_teams.research.corpus import (
    Evidence,
    Finding,
    Findings,
    Quote,
    ResearchClaims,
    ResearchCorpus,
    ResearchFindings,
    Source,
    Stance,
)
from agency_teams.research.matching import Matcher
from agency_teams.research.model_evidence import ModelSearch
from agency_teams.research.question import Question, read_questions
from agency_teams.research.reading.statements import Statement, read_statements

if TYPE_CHECKING:
    from agency_teams.research.meanings import Meanings

MODEL_CLAIMS = 200
_FEW_ROWS = 100


@agent(
    role="checker",
    timeout=3600,
    uses_model=True,
    examples=["weigh each claim's evidence as JSON only", "只以JSON给出每条论断的证据"],
)
async def weigh_claims(
    claims: ResearchClaims, corpus: ResearchCorpus, ctx: Context
) -> ResearchFindings:
    """Weigh each proposed claim by the evidence for and against it."""
    sources = await asyncio.to_thread(corpus.read)
    _check_verbatim(claims.claims, sources)
    statements = await asyncio.to_thread(read_statements, sources, ctx.goal.language)
    questions = read_questions(corpus.question)
    meanings = await asyncio.to_thread(_meanings, statements, questions, sources, ctx)
    matcher = await asyncio.to_thread(Matcher, statements, meanings)
    evidence = await asyncio.to_thread(figure_evidence, claims.claims, matcher)
    evidence = with_totals(evidence, sources, matcher)
    unread = set[int]()
    if model := ctx.model:
        settled = {claim.place for claim, _, _ in evidence}
        rows = {(s.name, n) for s in sources for n, p in enumerate(s.passages) if p.cells}
        # A claim without a figure has had no check yet, so those go first.
        waiting = sorted(
            (c for c in claims.claims if c.place not in settled and c.place[:2] not in rows),
            key=lambda claim: bool(claim.figure),
        )
        evidence += await ModelSearch(model, matcher, ctx).evidence(waiting[:MODEL_CLAIMS], sources)
        unread = {id(claim) for claim in waiting[MODEL_CLAIMS:] if not claim.figure}
    _check_verbatim((quote for _, _, quote in evidence), sources)
    checked = [claim for claim in claims.claims if id(claim) not in unread]
    # The rows of a long table are records, and no claims until another source speaks of them.
    long = {s.name for s in sources if s.format != "document" and len(s.passages) > _FEW_ROWS}
    findings = [
        finding
        for finding in judge(checked, evidence, sources)
        if finding.verdict != "single-source" or finding.claim.source not in long
    ]
    answerer = meanings and Answerer(sources, evidence, meanings, ctx.goal.language)
    return Findings(
        findings=findings,
        by_model=bool(model),
        unchecked=len(unread),
        by_meaning=bool(meanings),
        asked=bool(questions),
        answers=await asyncio.to_thread(answerer.answers) if answerer else [],
    )


def _meanings(
    statements: Sequence[Statement],
    questions: Sequence[Question],
    sources: Sequence[Source],
    ctx: Context,
) -> "Meanings | None":
    """None if the embedding model cannot be had. Figures in the same words are still compared."""
    from agency_kit.embeddings import load_embedder, model_folders
    from agency_teams.research.meanings import Meanings

    texts = [passage.text for source in sources for passage in source.passages]
    asked, folders = [question.text for question in questions], model_folders(ctx.settings)
    try:
        embedder = load_embedder(texts, asked, folders=folders, progress=ctx.progress)
    except AgencyError as error:
        ctx.meta.notes.append(f"Only figures in the same words were compared: {error}")
        return None
    return Meanings(statements, questions, embedder)


def with_totals(
    evidence: Sequence[Evidence], sources: Sequence[Source], matcher: Matcher
) -> list[Evidence]:
    """A total outranks a single row of its source, unless the two take the same stance."""
    found = {
        (claim.place, quote.source): (claim, stance, quote) for claim, stance, quote in evidence
    }
    for source in sources:
        for total in source.totals:
            if not (total.claim and (own := matcher.by_place.get(total.claim.place))):
                continue
            stance, key = compare_total(own, total), (own.quote.place, source.name)
            if stance and (key not in found or found[key][1] != stance):
                if key in found:
                    found.pop((found[key][2].place, own.quote.source), None)
                found[key] = own.quote, stance, source.quote_of(total)
    return list(found.values())


def figure_evidence(claims: Sequence[Quote], matcher: Matcher) -> list[Evidence]:
    return [(claim, *found) for claim in claims for found in matcher.evidence(claim)]


def _check_verbatim(quotes: Iterable[Quote], sources: Sequence[Source]) -> None:
    passages = {source.name: source.passages for source in sources}
    for quote in quotes:
        own = passages.get(quote.source, [])
        there = 0 <= quote.passage < len(own) and quote.text in own[quote.passage].text
        if not (quote.text and there and quote.text.startswith(quote.figure, quote.at)):
            raise InputError(f'{quote.source} does not say "{quote.text[:200]}". Quote it exactly.')


def judge(
    claims: Sequence[Quote], evidence: Iterable[Evidence], sources: Sequence[Source]
) -> list[Finding]:
    """A claim that is already shown as evidence for an earlier one is not listed again."""
    order = {source.name: number for number, source in enumerate(sources)}
    origin = {source.name: source.copy_of or source.name for source in sources}
    about: dict[object, list[tuple[Stance, Quote]]] = defaultdict(list)
    for claim, stance, quote in sorted(evidence, key=lambda each: order[each[2].source]):
        about[claim.place].append((stance, quote))
    findings, shown = [], set[object]()
    for claim in claims:
        if claim.place in shown:
            continue
        finding, heard = Finding(claim=claim), {("for", origin[claim.source])}
        # What disputes a supporter disputes the claim too.
        bearing = about[claim.place] + [
            (stance, quote)
            for own, supporter in about[claim.place]
            for stance, quote in about[supporter.place]
            if (own, stance) == ("for", "against") and quote.source != claim.source
        ]
        # A copy cannot support its original, but a changed figure in it does contradict.
        for stance, quote in bearing:
            if (stance, origin[quote.source]) not in heard:
                heard.add((stance, origin[quote.source]))
                (finding.supporting if stance == "for" else finding.contradicting).append(quote)
        if finding.contradicting or finding.supporting:
            finding.verdict = "contradicted" if finding.contradicting else "supported"
        said = (origin[claim.source], claim.text, claim.at, claim.figure)
        # A source that repeats a figure repeats its agreements and conflicts too.
        pairs = {
            frozenset((claim.value, q.value)) for q in finding.supporting + finding.contradicting
        }
        if not (pairs <= shown if pairs else said in shown):
            findings.append(finding)
        shown |= pairs
        # One that has more against it than is shown here keeps a finding of its own.
        here = {claim.place, *(quote.place for _, quote in bearing)}
        shown.add(said)
        shown.update(
            place
            for place in here
            if all(quote.place in here for stance, quote in about[place] if stance == "against")
        )
    return findings
