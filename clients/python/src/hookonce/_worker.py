"""The loop of a worker: claim a task, renew its lease while the handler runs, and report the result."""

import asyncio
import base64
import logging
import math
import tempfile
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import api
from ._errors import HookonceError, TaskError
from ._transport import LONG_POLL_SECONDS, PAUSE_SECONDS, AsyncTransport, Call, is_away, path_of, to_json, upload

RENEW_EVERY_SECONDS = 2
MAX_ERROR_LENGTH = 4000

log = logging.getLogger("hookonce")


@dataclass(frozen=True)
class Task:
    envelope: api.Envelope
    """The event, its files and the outputs of earlier steps."""
    attempt: int
    idempotency_key: str
    """It is the same for every attempt at the same work."""
    body: bytes
    """The event's exact bytes."""
    content_type: str
    out: Path
    """An empty folder. The files that the handler leaves in it are saved where the step's save says."""
    cancelled: threading.Event
    """It is set once the result is no longer wanted. A handler in a thread should then return."""


Handler = Callable[[Task], Awaitable[object]]


def in_thread(handler: Callable[[Task], object]) -> Handler:
    """Runs a plain handler in a thread, so that its lease is renewed meanwhile."""

    async def run(task: Task) -> object:
        with ThreadPoolExecutor(1) as thread:
            running = asyncio.wrap_future(thread.submit(handler, task))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                # A thread cannot be stopped. To wait for it keeps the worker within its concurrency.
                task.cancelled.set()
                await asyncio.gather(running, return_exceptions=True)
                raise

    return run


async def race(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Runs coroutines until one ends, stops the others, and raises what that one raised."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    ended.pop().result()


class Worker:
    def __init__(self, transport: AsyncTransport, step: str, handler: Handler, name: str) -> None:
        if step.count("/") != 1:
            raise ValueError('name the step as "FLOW/STEP"')
        self.transport = transport
        self.path = path_of("work", *step.split("/"))
        self.handler = handler
        self.name = name

    async def run(self, concurrency: int) -> None:
        if concurrency < 1:
            raise ValueError("concurrency must be 1 or more")
        await race(*(self.take_tasks() for _ in range(concurrency)))

    async def take_tasks(self) -> None:
        claim = to_json(wait=LONG_POLL_SECONDS, worker=self.name or None)
        while True:
            answer: api.Tasks = await self.post("claim", claim, timeout=LONG_POLL_SECONDS + 15)
            for claimed in answer["tasks"]:
                try:
                    await self.renew(claimed["lease"])  # This tells the server that the task has arrived.
                    await race(self.attempt(claimed), self.keep_renewing(claimed["lease"]))
                except HookonceError as error:
                    if error.code != "lease_lost":
                        raise
                    log.warning("the task of %r is no longer this worker's", claimed["envelope"]["key"])
            if not answer["tasks"]:
                await asyncio.sleep(PAUSE_SECONDS)

    async def renew(self, lease: str) -> None:
        await self.post("renew", to_json(lease=lease), timeout=5)

    async def keep_renewing(self, lease: str) -> None:
        while True:
            await asyncio.sleep(RENEW_EVERY_SECONDS)
            await self.renew(lease)

    async def attempt(self, claimed: api.Task) -> None:
        lease = claimed["lease"]
        with tempfile.TemporaryDirectory(prefix="hookonce-", ignore_cleanup_errors=True) as folder:
            task = Task(
                envelope=claimed["envelope"],
                attempt=claimed["attempt"],
                idempotency_key=claimed["idempotency_key"],
                body=base64.b64decode(claimed["body_base64"] or ""),
                content_type=claimed["content_type"],
                out=Path(folder),
                cancelled=threading.Event(),
            )
            try:
                await self.report_done(lease, await self.handler(task), task.out)
            except Exception as error:
                log.exception("the task of %r has failed", task.envelope["key"])
                await self.post("fail", failure_of(lease, error))

    async def report_done(self, lease: str, output: object, out: Path) -> None:
        """A result that cannot be kept is a permanent failure, since the same work would give it again."""
        try:
            success = to_json(lease=lease, output=output)
            for file in files_in(out):
                await self.save(lease, file.relative_to(out).as_posix(), file)
            await self.post("done", success)
        except (TypeError, ValueError, RecursionError, HookonceError) as error:
            if isinstance(error, HookonceError) and error.status not in (400, 413):
                raise
            raise TaskError(f"the result cannot be kept: {error}", permanent=True) from error

    async def save(self, lease: str, name: str, file: Path) -> None:
        headers = {"Hookonce-Lease": lease, "Content-Type": "application/octet-stream"}
        call = Call("PUT", f"{self.path}/files/{path_of(*name.split('/'))}", headers=headers, timeout=300)
        await persist(lambda: asyncio.to_thread(upload, self.transport.connection, call, file))

    async def post(self, route: str, body: bytes, timeout: float = 15) -> Any:
        call = Call("POST", f"{self.path}/{route}", body, timeout=timeout)
        return await persist(lambda: self.transport.send(call, retry_for=5))


async def persist(request: Callable[[], Awaitable[Any]]) -> Any:
    """Repeats a request for as long as the server is away."""
    while True:
        try:
            return await request()
        except HookonceError as error:
            if not is_away(error):
                raise
            log.warning("will try again: %s", error)
            await asyncio.sleep(1)


def files_in(folder: Path) -> Iterator[Path]:
    """Lists the files to save by the rules of a command's $HOOKONCE_OUT."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise ValueError(f"{path.name!r} in task.out is not a regular file")
        yield from files_in(path) if path.is_dir() else [path]


def failure_of(lease: str, error: Exception) -> bytes:
    text = str(error) if isinstance(error, TaskError) else f"{type(error).__name__}: {error}"
    text = text[:MAX_ERROR_LENGTH].encode(errors="replace").decode()
    if not isinstance(error, TaskError):
        return to_json(lease=lease, error=text)
    retry_after = error.retry_after if 0 < error.retry_after < math.inf else None
    return to_json(lease=lease, error=text, permanent=error.permanent, retry_after=retry_after)
