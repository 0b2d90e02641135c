"""What the plain and the asyncio client share: the requests about orders, and their answer."""

from dataclasses import dataclass
from typing import Any, TypedDict

from . import api
from ._transport import Call, path_of, to_json


class ExpectOptions(TypedDict, total=False):
    context: dict[str, Any]
    """What the flows need to know of the order. A context step outputs it."""
    labels: dict[str, str]
    within: str
    """How long the job may take. The default is "30m"."""
    flow: str
    """The one flow that progress goes by. The default is all of them."""
    own_id: bool
    """Set it to False if the id is the provider's, and not your own."""


@dataclass(frozen=True)
class Order:
    """An expected job. The URLs need the server's setting url, and are empty without it."""

    id: str
    context: dict[str, Any]
    webhook_url: str
    """Submit the job with this webhook URL and this idempotency key."""
    idempotency_key: str
    status_url: str
    """A browser can watch this, with no token, for 7 days."""
    progress: api.Progress


def order_of(answer: api.Expected) -> Order:
    return Order(
        id=answer["id"],
        context=answer["context"],
        webhook_url=answer.get("webhook_url", ""),
        idempotency_key=answer.get("idempotency_key", ""),
        status_url=answer.get("status_url", ""),
        progress=answer["progress"],
    )


def expect(source: str, id: str, options: ExpectOptions) -> Call:
    return Call("PUT", path_of("expectations", source, id), to_json(**{"own_id": True, **options}))


def order(source: str, id: str) -> Call:
    return Call("GET", path_of("expectations", source, id))


def wait(source: str, id: str, seconds: float) -> Call:
    path = path_of("expectations", source, id)
    return Call("GET", f"{path}?wait={max(round(seconds * 1000), 1)}ms", timeout=seconds + 15)


def again(source: str, id: str, after: str, within: str | None) -> Call:
    return Call("POST", path_of("expectations", source, id, "again"), to_json(after=after, within=within))


def publish(source: str, key: str, type: str, body: object, labels: dict[str, str] | None) -> Call:
    return Call("POST", "events", to_json(source=source, key=key, type=type, body=body, labels=labels))
