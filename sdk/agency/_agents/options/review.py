"""`Review`: who reviews an agent's output, and how often it may be sent back."""

from typing import Literal, Protocol

from agency._contracts import limits
from agency.errors import Refused


class _Capable(Protocol):
    capability: str


class Review:
    """Every reviewer must approve. After `rounds` rejections the task fails, or a person is asked.

    A reviewer is an agent or a capability's name.
    """

    def __init__(
        self,
        *reviewers: _Capable | str,
        rounds: int = limits.REVIEW_ROUNDS,
        then: Literal["fail", "ask"] = "fail",
    ) -> None:
        names = [getattr(reviewer, "capability", reviewer) for reviewer in reviewers]
        if not names or not all(name and isinstance(name, str) for name in names):
            raise Refused("A review needs agents or capabilities. Write Review(critic, editor).")
        if type(rounds) is not int or not 0 < rounds < 2**31:
            raise Refused(f"A review cannot have {rounds!r} rounds. Give a whole number from 1.")
        if then not in ("fail", "ask"):
            raise Refused(f'A review cannot end in {then!r}. Give then="fail" or then="ask".')
        self.reviewers, self.rounds, self.then = reviewers, rounds, then
        self.capabilities = list(dict.fromkeys(map(str, names)))
