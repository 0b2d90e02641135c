import base64
import hmac
import time
from collections.abc import Iterable
from typing import Protocol

from ._errors import HookonceError

TOLERANCE_SECONDS = 300


class Headers(Protocol):
    """The headers of a request, from any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


def verify(secret: str, body: bytes, headers: Headers) -> None:
    """Checks that a request comes from a forward step with this secret, and was signed in the last five minutes.

    Pass the body exactly as it came. It raises a HookonceError with the code "unauthorized" if the check fails.
    The scheme is that of Standard Webhooks.
    """
    encoded = secret.strip().removeprefix("whsec_").rstrip("=")
    key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    if not key:
        raise ValueError("the secret is empty")

    given = {name.lower(): value for name, value in headers.items()}
    message_id, timestamp, signatures = (given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode(errors="replace") + body, "sha256")
    wanted = b"v1," + base64.b64encode(digest)
    if not any(hmac.compare_digest(wanted, signature) for signature in signatures.encode(errors="replace").split()):
        raise HookonceError("the signature is missing or wrong", "unauthorized", 401)
    if abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise HookonceError("the signature's time is more than five minutes from now", "unauthorized", 401)
