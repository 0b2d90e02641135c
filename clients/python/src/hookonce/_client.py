import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Self, Unpack, cast

from . import _calls as calls
from ._calls import ExpectOptions, Order, order_of
from ._transport import LONG_POLL_SECONDS, PAUSE_SECONDS, AsyncTransport, Connection, Transport
from ._worker import Task, Worker, in_thread
from .api import Progress, Published


class Hookonce:
    """A client of a Hookonce server. Threads may share it.

    url is the console's, such as https://hooks.example.com/hookonce. token is an app token, or for a worker the
    token of its step. source is that of the expected jobs, and may be left out if there is only one. While the
    server is away, a request is repeated for retry_for seconds.
    """

    def __init__(self, url: str, token: str, *, source: str = "-", retry_for: float = 30) -> None:
        self._transport = Transport(Connection(url, token, retry_for))
        self._source = source

    def expect(self, id: str, **options: Unpack[ExpectOptions]) -> Order:
        """Says that a job is about to be submitted. The same call again gives the same order."""
        return order_of(self._transport.send(calls.expect(self._source, id, options)))

    def order(self, id: str) -> Order:
        """Returns an order as it stands, with a new status URL and new links."""
        return order_of(self._transport.send(calls.order(self._source, id)))

    def progress(self, id: str) -> Progress:
        """Returns how far an order has got."""
        return self.order(id).progress

    def wait(self, id: str, *, timeout: float | None = None) -> Progress:
        """Waits until an order's progress is final. After timeout seconds it raises TimeoutError."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            left = deadline - time.monotonic()
            call = calls.wait(self._source, id, min(max(left, 0), LONG_POLL_SECONDS))
            progress = order_of(self._transport.send(call, min(left, self._transport.connection.retry_for))).progress
            if progress["final"]:
                return progress
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{id} is still {progress['status']}")
            time.sleep(PAUSE_SECONDS)

    def again(self, id: str, *, after: str, within: str | None = None) -> Order:
        """Replaces the try whose idempotency key is after. The same call again gives the same order."""
        return order_of(self._transport.send(calls.again(self._source, id, after, within)))

    def publish(
        self, source: str, key: str, type: str, body: object = None, labels: dict[str, str] | None = None
    ) -> Published:
        """Publishes one of the application's own events. A key that is known starts no work."""
        return cast(Published, self._transport.send(calls.publish(source, key, type, body, labels)))

    def work(self, step: str, handler: Callable[[Task], object], *, concurrency: int = 1, name: str = "") -> None:
        """Does the tasks of a pulled step, named "FLOW/STEP", until Ctrl-C or until the token is refused.

        The handler runs in a thread. What it returns is the step's output, and what it raises fails the attempt.
        """

        async def run() -> None:
            transport = AsyncTransport(self._transport.connection)
            async with transport.http:
                await Worker(transport, step, in_thread(handler), name).run(concurrency)

        asyncio.run(run())

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncHookonce:
    """Is like Hookonce, for asyncio."""

    def __init__(self, url: str, token: str, *, source: str = "-", retry_for: float = 30) -> None:
        self._transport = AsyncTransport(Connection(url, token, retry_for))
        self._source = source

    async def expect(self, id: str, **options: Unpack[ExpectOptions]) -> Order:
        """Says that a job is about to be submitted. The same call again gives the same order."""
        return order_of(await self._transport.send(calls.expect(self._source, id, options)))

    async def order(self, id: str) -> Order:
        """Returns an order as it stands, with a new status URL and new links."""
        return order_of(await self._transport.send(calls.order(self._source, id)))

    async def progress(self, id: str) -> Progress:
        """Returns how far an order has got."""
        return (await self.order(id)).progress

    async def wait(self, id: str, *, timeout: float | None = None) -> Progress:
        """Waits until an order's progress is final. After timeout seconds it raises TimeoutError."""
        async with asyncio.timeout(timeout):
            while True:
                progress = order_of(
                    await self._transport.send(calls.wait(self._source, id, LONG_POLL_SECONDS))
                ).progress
                if progress["final"]:
                    return progress
                await asyncio.sleep(PAUSE_SECONDS)

    async def again(self, id: str, *, after: str, within: str | None = None) -> Order:
        """Replaces the try whose idempotency key is after. The same call again gives the same order."""
        return order_of(await self._transport.send(calls.again(self._source, id, after, within)))

    async def publish(
        self, source: str, key: str, type: str, body: object = None, labels: dict[str, str] | None = None
    ) -> Published:
        """Publishes one of the application's own events. A key that is known starts no work."""
        return cast(Published, await self._transport.send(calls.publish(source, key, type, body, labels)))

    async def work(
        self, step: str, handler: Callable[[Task], Awaitable[object]], *, concurrency: int = 1, name: str = ""
    ) -> None:
        """Does the tasks of a pulled step, named "FLOW/STEP", until it is cancelled or the token is refused.

        What the handler returns is the step's output, and what it raises fails the attempt.
        It is cancelled if its task is no longer this worker's. It must not block the loop, which renews the lease.
        """
        await Worker(self._transport, step, handler, name).run(concurrency)

    async def aclose(self) -> None:
        await self._transport.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
