"""What a browser sends, checked, and what it gets back."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._contracts import limits
from agency.errors import Refused

_MOST_BYTES = 2 * limits.PLAN_BYTES


class Form(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


Shape = TypeVar("Shape", bound=Form)


async def read(request: Request, shape: type[Shape], most: int = _MOST_BYTES) -> Shape:
    """From the query of a GET, and otherwise from a JSON body."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise Refused(f"The request is past the limit of {most:,} bytes. Upload it as a file.")
    try:
        if request.method == "GET":
            return shape.model_validate(dict(request.query_params))
        return shape.model_validate_json(body)
    except ValidationError as error:
        raise Refused(f"The request is not valid: {payloads.describe_invalid(error)}.") from None


def reply(content: object) -> Response:
    return Response(payloads.dumps(content), media_type="application/json")
