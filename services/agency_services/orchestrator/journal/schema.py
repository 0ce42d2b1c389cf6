"""The journal's tables, in SQL that SQLite and PostgreSQL both take.

Migrations are only ever appended, so that every stored journal can be brought up to date.
"""

_MIGRATIONS = [
    [
        """CREATE TABLE runs (
            number {serial}, run_id TEXT {bytewise} NOT NULL UNIQUE, submitter TEXT NOT NULL,
            fingerprint {blob} NOT NULL, trace_id TEXT NOT NULL, goal TEXT NOT NULL,
            state INTEGER NOT NULL, error {blob} NOT NULL, format INTEGER NOT NULL,
            cursor BIGINT NOT NULL, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,
            owner TEXT, epoch BIGINT NOT NULL, wake_at BIGINT)""",
        "CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL",
        "CREATE INDEX runs_by_wake_at ON runs (wake_at) WHERE wake_at IS NOT NULL",
        "CREATE INDEX runs_by_state ON runs (state, number)",
        "CREATE INDEX runs_by_submitter ON runs (submitter, number)",
        "CREATE TABLE events (run BIGINT NOT NULL, cursor BIGINT NOT NULL, batch {blob} NOT NULL)",
        "CREATE UNIQUE INDEX events_by_run ON events (run, cursor)",
        """CREATE TABLE objects (
            run BIGINT NOT NULL, object TEXT NOT NULL, expires_at BIGINT,
            PRIMARY KEY (run, object))""",
        """CREATE TABLE records (
            space TEXT NOT NULL, submitter TEXT NOT NULL, key TEXT {bytewise} NOT NULL,
            value {blob} NOT NULL, written_at BIGINT NOT NULL,
            PRIMARY KEY (space, submitter, key))""",
    ],
    [
        """CREATE TABLE knowledge_documents (
            id TEXT {bytewise} PRIMARY KEY, owner TEXT NOT NULL, source TEXT NOT NULL,
            digest TEXT NOT NULL, passages BIGINT NOT NULL, terms BIGINT NOT NULL,
            added_at BIGINT NOT NULL)""",
        "CREATE UNIQUE INDEX knowledge_by_digest ON knowledge_documents (owner, digest)",
        """CREATE TABLE knowledge_passages (
            document TEXT {bytewise} NOT NULL, number INTEGER NOT NULL, location TEXT NOT NULL,
            text TEXT NOT NULL, PRIMARY KEY (document, number))""",
        """CREATE TABLE knowledge_postings (
            owner TEXT {bytewise} NOT NULL, term TEXT {bytewise} NOT NULL,
            document TEXT {bytewise} NOT NULL, passage INTEGER NOT NULL, uses INTEGER NOT NULL,
            length INTEGER NOT NULL)""",
        """CREATE INDEX knowledge_by_term
            ON knowledge_postings (owner, term, document, passage, uses, length)""",
        "CREATE INDEX knowledge_by_document ON knowledge_postings (document)",
        """CREATE TABLE knowledge_totals (
            owner TEXT PRIMARY KEY, passages BIGINT NOT NULL, terms BIGINT NOT NULL)""",
    ],
    [
        """CREATE TABLE schedules (
            submitter TEXT NOT NULL, name TEXT {bytewise} NOT NULL, definition {blob} NOT NULL,
            created_at BIGINT NOT NULL, next_at BIGINT, last_run TEXT NOT NULL,
            problem TEXT NOT NULL, claim TEXT, claimed_until BIGINT NOT NULL,
            PRIMARY KEY (submitter, name))""",
        "CREATE INDEX schedules_by_next_at ON schedules (next_at) WHERE next_at IS NOT NULL",
    ],
    [
        "ALTER TABLE runs ADD COLUMN sources TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE runs ADD COLUMN agents TEXT NOT NULL DEFAULT ''",
    ],
]
_DIALECTS = {
    "sqlite": {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "blob": "BLOB", "bytewise": ""},
    "postgres": {
        "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "blob": "BYTEA",
        "bytewise": 'COLLATE "C"',
    },
}


def migrations(dialect: str) -> list[list[str]]:
    """The statements that bring version N to N + 1, at index N."""
    return [[sql.format(**_DIALECTS[dialect]) for sql in step] for step in _MIGRATIONS]
