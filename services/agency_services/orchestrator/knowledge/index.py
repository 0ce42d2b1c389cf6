"""An inverted index with BM25, in the journal's database.

A search reads only its terms' postings and one row of totals for each owner.
"""

import asyncio
import hashlib
import json
import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from agency.v1.knowledge_pb2 import (
    AddDocumentResponse,
    KnowledgeDocument,
    KnowledgeMatch,
    KnowledgePassage,
)
from agency_services.orchestrator.journal.protocol import Journal, Statement
from agency_services.orchestrator.knowledge.terms import index_terms, query_terms

SHARED = ""
"""The owner of what everyone sees. No submitter has this name."""

_K1, _B = 1.2, 0.75
_MOST_TERMS = 100
_DOCUMENT = "d.id, d.source, d.owner, d.passages, d.added_at"
_SAME = "FROM knowledge_documents WHERE id = ? OR (owner = ? AND digest = ?)"


class KnowledgeIndex:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def add(
        self, owner: str, key: str, source: str, passages: Sequence[KnowledgePassage]
    ) -> AddDocumentResponse:
        name, source = _hash([owner, key])[:16], _storable(source)
        rows = [(name, n, _storable(p.location), _storable(p.text)) for n, p in enumerate(passages)]
        digest = _hash([row[2:] for row in rows])
        postings, terms = await asyncio.to_thread(_postings, owner, rows)
        now = time.time_ns() // 1_000_000
        earlier = await self._journal.query(f"SELECT id {_SAME}", name, owner, digest)
        await self._journal.execute(
            *_removal(owner, name, digest),
            (
                "INSERT INTO knowledge_documents VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(name, owner, source, digest, len(rows), terms, now)],
            ),
            ("INSERT INTO knowledge_passages VALUES (?, ?, ?, ?)", rows),
            ("INSERT INTO knowledge_postings VALUES (?, ?, ?, ?, ?, ?)", postings),
            (
                "UPDATE knowledge_totals SET passages = passages + ?, terms = terms + ? "
                "WHERE owner = ?",
                [(len(rows), terms, owner)],
            ),
        )
        document = _document(name, source, owner, len(rows), now)
        return AddDocumentResponse(document=document, replaced=bool(earlier))

    async def remove(self, owner: str, name: str) -> None:
        await self._journal.execute(*_removal(owner, name, ""))

    async def find(self, name: str) -> tuple[str, KnowledgeDocument] | None:
        """A document and its owner."""
        sql = f"SELECT {_DOCUMENT} FROM knowledge_documents d WHERE id = ?"
        rows = await self._journal.query(sql, _storable(name))
        return (rows[0][2], _document(*rows[0])) if rows else None

    async def page(self, owner: str, after: str, limit: int) -> list[KnowledgeDocument]:
        rows = await self._journal.query(
            f"SELECT {_DOCUMENT} FROM knowledge_documents d "
            "WHERE owner IN (?, ?) AND id > ? ORDER BY id LIMIT ?",
            *(_storable(owner), SHARED, _storable(after), limit),
        )
        return [_document(*row) for row in rows]

    async def search(self, owner: str, query: str, limit: int) -> list[KnowledgeMatch]:
        """Scores rest only on what the owner may see, so they tell nothing of others' documents."""
        ask, terms = self._journal.query, query_terms(query)[:_MOST_TERMS]
        if not terms:
            return []
        postings = (
            "FROM knowledge_postings WHERE owner IN (?, ?) "
            f"AND term IN ({', '.join('?' * len(terms))})"
        )
        wanted = (owner, SHARED, *terms)
        counts = await ask(f"SELECT term, count(*) {postings} GROUP BY term", *wanted)
        totals = await ask(
            "SELECT passages, terms FROM knowledge_totals WHERE owner IN (?, ?)", owner, SHARED
        )
        passages, length = sum(row[0] for row in totals), sum(row[1] for row in totals)
        if not counts or not length:
            return []
        weights = [(term, math.log((passages + 1) / (count + 0.5))) for term, count in counts]
        number = "CAST(? AS DOUBLE PRECISION)"
        rows = await ask(
            f"""SELECT {_DOCUMENT}, p.text, p.location, best.score FROM (
                SELECT document, passage, sum(
                    CASE term {f"WHEN ? THEN {number} " * len(weights)} ELSE 0 END
                    * uses * {_K1 + 1} / (uses + {_K1} * ({1 - _B} + {_B} * length / {number}))
                ) AS score {postings}
                GROUP BY document, passage ORDER BY score DESC, document, passage LIMIT ?) best
            JOIN knowledge_passages p ON p.document = best.document AND p.number = best.passage
            JOIN knowledge_documents d ON d.id = best.document
            ORDER BY best.score DESC, best.document, best.passage""",
            *(value for weight in weights for value in weight),
            *(length / passages, *wanted, limit),
        )
        return [
            KnowledgeMatch(
                document=_document(*document),
                passage=KnowledgePassage(text=text, location=location),
                score=score,
            )
            for *document, text, location, score in rows
        ]


def _removal(owner: str, name: str, digest: str) -> list[Statement]:
    """The first statement locks the owner's totals, so that writers on any replica take turns."""
    same = (name, owner, digest)
    return [
        (
            "INSERT INTO knowledge_totals VALUES (?, 0, 0) "
            "ON CONFLICT (owner) DO UPDATE SET passages = knowledge_totals.passages",
            [(owner,)],
        ),
        (
            f"""UPDATE knowledge_totals SET
                passages = passages - (SELECT coalesce(sum(passages), 0) {_SAME}),
                terms = terms - (SELECT coalesce(sum(terms), 0) {_SAME}) WHERE owner = ?""",
            [(*same, *same, owner)],
        ),
        (f"DELETE FROM knowledge_postings WHERE document IN (SELECT id {_SAME})", [same]),
        (f"DELETE FROM knowledge_passages WHERE document IN (SELECT id {_SAME})", [same]),
        (f"DELETE {_SAME}", [same]),
    ]


def _postings(
    owner: str, passages: Sequence[tuple[str, int, str, str]]
) -> tuple[list[tuple[Any, ...]], int]:
    """Sorted as the index is, and the count of all terms."""
    postings, total = list[tuple[Any, ...]](), 0
    for document, number, location, text in passages:
        terms = index_terms(f"{location}\n{text}")
        total += len(terms)
        uses = Counter(terms).items()
        postings += ((owner, term, document, number, n, len(terms)) for term, n in uses)
    return sorted(postings), total


def _document(name: str, source: str, owner: str, passages: int, at_ms: int) -> KnowledgeDocument:
    return KnowledgeDocument(
        id=name, source=source, shared=owner == SHARED, passages=passages, added_at_ms=at_ms
    )


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _storable(text: str) -> str:
    """PostgreSQL's text cannot hold NUL."""
    return text.replace("\0", " ")
