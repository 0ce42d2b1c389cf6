"""An expense claim that needs a manager's approval and, if it is large, finance's as well."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BaseModel, Field

from agency import Context, agent

LARGE_FROM = 500


class Claim(BaseModel):
    employee: str
    amount: Decimal
    purpose: str
    size: Literal["small", "large"]


@agent
def file_claim(employee: str, amount: Annotated[Decimal, Field(gt=0)], purpose: str) -> Claim:
    """File an expense claim."""
    size = "large" if amount >= LARGE_FROM else "small"
    return Claim(employee=employee, amount=amount, purpose=purpose, size=size)


@agent(approval=True)
def sign_claim(claim: Claim, signer: str) -> str:
    """Sign off an expense claim. It runs only once a person has approved this very claim."""
    return signer


@agent(effects=True, idempotent=True)
def pay_claim(claim: Claim, manager: str, ctx: Context, finance: str | None = None) -> str:
    """Pay an expense claim."""
    # A real payment API takes the key too, and ignores a repeat of it.
    payment = Path("payments", quote(ctx.idempotency_key, safe="") + ".json")
    payment.parent.mkdir(exist_ok=True)
    payment.write_text(claim.model_dump_json(), encoding="utf-8")
    signers = " and ".join(filter(None, [manager, finance]))
    return f"Paid {claim.amount} to {claim.employee}, signed by {signers}."
