"""Reads what a form posts."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request

MAX_BYTES = 2**20


async def _fields(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise HTTPException(413, f"The form is larger than {MAX_BYTES:,} bytes.")
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_fields)]
