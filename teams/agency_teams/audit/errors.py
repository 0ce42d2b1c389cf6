"""Why a report cannot be audited at all."""


class Uncheckable(Exception):
    """A definition that means nothing for this data."""
