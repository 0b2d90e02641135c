"""Requests to the API, with and without asyncio. Every one that the client makes is safe to repeat."""

import asyncio
import json
import random
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from ._errors import HookonceError

# How long the server is asked to hold a request. It is under the limit of common proxies.
LONG_POLL_SECONDS = 25
# A server that is stopping answers such a request at once, so the next one waits for this long.
PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    # How many seconds the connection may be silent.
    timeout: float = 15


def path_of(*names: str) -> str:
    if any(name in ("", ".", "..") for name in names):
        raise HookonceError('an id or a name cannot be empty, "." or ".."', "invalid")
    return "/".join(quote(name, safe="") for name in names)


def to_json(**fields: object) -> bytes:
    """Writes the fields that are not None. It raises TypeError or ValueError for a value that JSON cannot hold."""
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps(given, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()


@dataclass(frozen=True, repr=False)
class Connection:
    url: str
    token: str
    retry_for: float

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^/?#@]+(/[^?#]*)?", self.url):
            raise ValueError("url must be the console's URL, such as https://hooks.example.com/hookonce")
        # httpx would quote a malformed token in its error.
        if not re.fullmatch(r"[ -~]+", self.token.strip()):
            raise ValueError("token must be one line of printable ASCII, and not empty")

    def settings(self) -> dict[str, Any]:
        return {
            "base_url": self.url.rstrip("/") + "/api/v1/",
            "headers": {"Authorization": f"Bearer {self.token.strip()}", "Content-Type": "application/json"},
            "limits": httpx.Limits(max_connections=None),  # Each wait holds one.
        }


class Transport:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.http = httpx.Client(**connection.settings())

    def send(self, call: Call, retry_for: float | None = None) -> Any:
        """Makes a call, repeats it while the server is away, and returns the JSON of the answer."""
        backoff = Backoff(self.connection.retry_for if retry_for is None else retry_for)
        while True:
            try:
                return read_answer(
                    self.http.request(
                        call.method, call.path, content=call.body, headers=call.headers, timeout=call.timeout
                    )
                )
            except (HookonceError, httpx.RequestError) as error:
                time.sleep(backoff.after(error))


class AsyncTransport:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.http = httpx.AsyncClient(**connection.settings())

    async def send(self, call: Call, retry_for: float | None = None) -> Any:
        """Is like Transport.send."""
        backoff = Backoff(self.connection.retry_for if retry_for is None else retry_for)
        while True:
            try:
                return read_answer(
                    await self.http.request(
                        call.method, call.path, content=call.body, headers=call.headers, timeout=call.timeout
                    )
                )
            except (HookonceError, httpx.RequestError) as error:
                await asyncio.sleep(backoff.after(error))


def upload(connection: Connection, call: Call, file: Path) -> None:
    """Streams a file as the body of a call, once.

    It blocks, because asyncio loses a refusal that comes while the body is still being sent.
    """
    try:
        with httpx.Client(**connection.settings()) as http, file.open("rb") as body:
            read_answer(http.request(call.method, call.path, content=body, headers=call.headers, timeout=call.timeout))
    except httpx.RequestError as error:
        raise HookonceError(f"no answer came to the upload of {file.name!r}: {error!r}") from error


class Backoff:
    """Paces the tries of one call, for some seconds from its first failure."""

    def __init__(self, retry_for: float) -> None:
        self.retry_for = retry_for
        self.give_up_at: float | None = None
        self.pause = 0.05

    def after(self, error: HookonceError | httpx.RequestError) -> float:
        """Returns the seconds until the next try, or raises if there is to be none."""
        if self.give_up_at is None:
            self.give_up_at = time.monotonic() + self.retry_for
        out_of_time = time.monotonic() >= self.give_up_at
        if isinstance(error, HookonceError):
            temporary = is_away(error) and (error.status >= 500 or error.status in (408, 429))
            if out_of_time or not temporary:
                raise error
        elif out_of_time:
            raise HookonceError(f"no answer came from {error.request.url.host}: {error!r}") from error
        self.pause = min(self.pause * 2, 2)
        return random.uniform(self.pause / 2, self.pause)


def is_away(error: HookonceError) -> bool:
    return error.code in ("unavailable", "busy")


def read_answer(response: httpx.Response) -> Any:
    status = response.status_code
    try:
        answer = response.json()
    except ValueError:
        answer = None
    if status == 204 or (response.is_success and isinstance(answer, dict)):
        return answer
    if isinstance(answer, dict) and "error" in answer and "code" in answer:
        raise HookonceError(answer["error"], answer["code"], status)
    if status == 413:
        raise HookonceError("the request is too large for the proxy in front of Hookonce", "too_large", status)
    message = f"the answer, with status {status}, is not Hookonce's: it is down, or url is not its console's"
    raise HookonceError(message, "unavailable", status)
