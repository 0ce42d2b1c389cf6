"""Scores the rules on groups.yaml: `python -m tests.teams.research.scoring`."""

import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import yaml

from agency import File
from agency_kit.documents import read_passages
from agency_kit.embeddings import embedder, load_embedder
from agency_teams.research.checker import figure_evidence, judge
from agency_teams.research.collector import mark_copies
from agency_teams.research.corpus import Source
from agency_teams.research.matching import Matcher
from agency_teams.research.meanings import Meanings
from agency_teams.research.proposer import figure_claims
from agency_teams.research.question import read_questions
from agency_teams.research.reading.statements import read_statements

GROUPS = yaml.safe_load(Path(__file__).with_name("groups.yaml").read_text(encoding="utf-8"))
HALVES = {"tuning": GROUPS[::2], "held-out": GROUPS[1::2]}


def cross_check(*texts, question=""):
    sources = []
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(texts):
            (path := Path(folder) / f"{number}.md").write_text(text, encoding="utf-8")
            passages = read_passages(File.from_path(path))
            sources.append(Source(name=path.name, sha256="", format="document", passages=passages))
    mark_copies(sources)
    claims = figure_claims(sources, "en")
    statements = read_statements(sources, "en")
    meanings = Meanings(statements, read_questions(question), load_embedder(texts))
    return judge(claims, figure_evidence(claims, Matcher(statements, meanings)), sources)


def score(groups):
    """Counts of (label, verdict), and each difference in words."""
    counts, differences = Counter(), []
    for group in groups:
        labels = {f: v for v in ("supported", "contradicted") for f in group.get(v, ())}
        for finding in cross_check(*group["sources"]):
            claim = finding.claim
            if claim.source != "0.md" and finding.verdict == "single-source":
                continue
            figure = next((f for f in labels if f in claim.figure), None)
            label = labels.pop(figure, "single-source")
            counts[label, finding.verdict] += 1
            if label != finding.verdict:
                differences.append(
                    f"{label}, got {finding.verdict}: {claim.figure} in {claim.text}"
                )
        for figure, label in labels.items():
            counts[label, "single-source"] += 1
            differences.append(f"{label}, not proposed: {figure}")
    return counts, differences


if __name__ == "__main__":
    embedder.Encoder = cache(embedder.Encoder)
    for half in sys.argv[1:] or HALVES:
        counts, differences = score(HALVES[half])
        print(f"{half}: {len(HALVES[half])} groups")
        for (label, verdict), count in sorted(counts.items()):
            print(f"  labelled {label}, came out {verdict}: {count}")
        print(*(f"    {line}" for line in differences), sep="\n")
