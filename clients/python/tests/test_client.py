"""Tests of the installed package. test/clients starts them, with a server and hookonce fake."""

import asyncio
import logging
import math
import os
import signal
import threading
import unittest
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import httpx

from hookonce import AsyncHookonce, Hookonce, HookonceError, Order, Task, TaskError, api, verify

URL = os.environ["CONSOLE_URL"]
TOKEN = os.environ["APP_TOKEN"]
WORKER_TOKEN = os.environ["WORKER_TOKEN"]

hookonce = Hookonce(URL, TOKEN, source="sume")
http = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)
logging.disable()


def submit(order: Order, prompt: str) -> None:
    http.post(
        os.environ["SUME_API_BASE_URL"] + "/v1/video-router/generate",
        headers={"Authorization": "Bearer " + os.environ["SUME_API_KEY"], "Idempotency-Key": order.idempotency_key},
        json={"model": "m", "prompt": prompt, "webhook_url": order.webhook_url},
    ).raise_for_status()


def publish(type: str, body: object = None) -> str:
    return hookonce.publish("shop", str(uuid.uuid4()), type, body)["key"]


def event_of(key: str) -> api.EventDetail:
    event: api.EventDetail = http.get(f"{URL}/api/v1/events/shop/{key}?wait=20s").json()
    return event


@contextmanager
def server(port: int, answer: Callable[[BaseHTTPRequestHandler, bytes], None]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            answer(self, self.rfile.read(int(self.headers["Content-Length"])))

    with HTTPServer(("127.0.0.1", port), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{listening.server_port}"
        finally:
            listening.shutdown()


def reply(request: BaseHTTPRequestHandler, status: int, body: bytes = b"") -> None:
    request.send_response_only(status)
    request.end_headers()
    request.wfile.write(body)


class PlainTest(unittest.TestCase):
    @contextmanager
    def refused(self, code: api.Code) -> Iterator[None]:
        with self.assertRaises(HookonceError) as raised:
            yield
        self.assertEqual(raised.exception.code, code)

    def test_an_order_fails_is_tried_again_and_ends_in_a_file(self) -> None:
        id = f"order/17 ü?{uuid.uuid4()}"
        first = hookonce.expect(id, context={"email": "a@example.com"})
        self.assertEqual(hookonce.expect(id, context=first.context).webhook_url, first.webhook_url)
        self.assertEqual(hookonce.progress(id)["status"], "waiting")
        with self.assertRaises(TimeoutError):
            hookonce.wait(id, timeout=0.05)

        submit(first, "busy")
        failed = hookonce.wait(id)
        self.assertEqual((failed["status"], failed["error"]), ("failed", "timeout"))

        submit(hookonce.again(id, after=first.idempotency_key), "a tram")
        done = hookonce.wait(id)
        self.assertEqual((done["status"], done["try"]), ("done", 2))
        self.assertEqual(len(http.get(done["files"][0]["url"]).content), done["files"][0]["size_bytes"])
        self.assertEqual(http.get(first.status_url).json()["status"], "done")

    def test_errors_have_the_codes_of_the_api(self) -> None:
        id = str(uuid.uuid4())
        with self.refused("not_found"):
            hookonce.order(id)
        with self.refused("invalid"):
            hookonce.expect(id, within="soon")
        hookonce.expect(id)
        with self.refused("conflict"):
            hookonce.expect(id, context={"other": True})
        with self.refused("unauthorized"):
            hookonce.work("render/gpu", str)
        with self.assertRaisesRegex(ValueError, "^token must be"):
            Hookonce(URL, "two\nlines")

    def test_a_request_is_repeated_when_its_answer_is_lost_until_the_time_is_up(self) -> None:
        statuses = [0, 502, 200]

        def proxy(request: BaseHTTPRequestHandler, body: bytes) -> None:
            answer = http.post(URL + request.path, content=body)
            if status := statuses.pop(0) if statuses else 502:
                reply(request, status, answer.content if status == 200 else b"Bad Gateway")

        key = str(uuid.uuid4())
        with server(0, proxy) as url:
            with Hookonce(url, TOKEN) as client:
                self.assertEqual(client.publish("shop", key, "noted"), {"source": "shop", "key": key, "fresh": False})
            with Hookonce(url, TOKEN, retry_for=0.1) as client, self.refused("unavailable"):
                client.publish("shop", key, "noted")

    def test_a_worker_fails_what_cannot_be_kept_goes_on_and_saves_files(self) -> None:
        outputs = {
            "Out of range float": {"score": math.nan},
            "type set": {1},
            "surrogates": "\ud800",
            "limit is 262144": "x" * 300_000,
            "request is over": "x" * 1_100_000,
        }

        def handle(task: Task) -> object:
            match task.envelope["body"]:
                case "no room on the GPU" as reason:
                    raise TaskError(reason, permanent=True)
                case "max_size":
                    return (task.out / "large.bin").write_bytes(bytes(20 << 20))
                case "good" if task.attempt == 1:
                    raise MemoryError("once more")
                case "good":
                    (task.out / ".scratch").touch()
                    (task.out / "notes").mkdir()
                    (task.out / "notes/a b.txt").write_text("some words")
                    return {"key": task.envelope["key"]}
                case reason:
                    return outputs[reason]

        events: dict[str, api.EventDetail] = {}

        def publish_all_and_press_control_c() -> None:
            try:
                for reason in [*outputs, "max_size", "no room on the GPU", "good"]:
                    events[reason] = event_of(publish("render", reason))
            finally:
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=publish_all_and_press_control_c).start()
        with Hookonce(URL, WORKER_TOKEN) as worker, self.assertRaises(KeyboardInterrupt):
            worker.work("render/gpu", handle)

        good = events.pop("good")
        for reason, event in events.items():
            self.assertEqual(event["runs"][0]["state"], "dead")
            self.assertIn(reason, event["runs"][0]["error"])
        self.assertIn(good["key"], str(good["runs"][0]["outputs"]))
        self.assertIn("MemoryError: once more", good["attempts"][0]["error"])
        self.assertEqual(http.get(good["files"][0]["url"]).text, "some words")

    def test_the_signature_of_forward_is_checked(self) -> None:
        secret = os.environ["FORWARD_SECRET"]

        def backend(request: BaseHTTPRequestHandler, body: bytes) -> None:
            verify(secret, body, request.headers)
            with self.refused("unauthorized"):
                verify(secret, body + b" ", request.headers)
            with self.refused("unauthorized"):
                verify(secret, body, {})
            reply(request, 204)

        with server(int(os.environ["BACKEND_PORT"]), backend):
            self.assertEqual(event_of(publish("signed", "ü"))["runs"][0]["state"], "done")

    def test_the_published_vector_of_standard_webhooks_passes_at_its_own_time_only(self) -> None:
        secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
        body = b'{"test": 2432232314}'
        headers = {
            "Webhook-Id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
            "Webhook-Timestamp": "1614265330",
            "Webhook-Signature": "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        }
        with mock.patch("time.time", return_value=1614265330):
            verify(secret, body, headers)
        with self.refused("unauthorized"):
            verify(secret, body, headers)


class AsyncioTest(unittest.IsolatedAsyncioTestCase):
    async def test_an_order_fails_and_is_tried_again(self) -> None:
        id = str(uuid.uuid4())
        async with AsyncHookonce(URL, TOKEN, source="sume") as client:
            first = await client.expect(id)
            with self.assertRaises(TimeoutError):
                await client.wait(id, timeout=0.05)
            submit(first, "busy")
            self.assertEqual((await client.wait(id))["status"], "failed")
            submit(await client.again(id, after=first.idempotency_key), "a tram")
            self.assertEqual((await client.wait(id))["status"], "done")
            self.assertEqual((await client.progress(id))["try"], 2)
            self.assertTrue((await client.publish("shop", id, "noted"))["fresh"])

    async def test_a_worker_hears_from_its_renewals_that_a_task_was_skipped_and_goes_on(self) -> None:
        skipped = publish("render")
        went_on = asyncio.Event()

        async def handle(task: Task) -> None:
            if task.envelope["key"] == skipped:
                operator = {"Authorization": "Bearer " + os.environ["HOOKONCE_ADMIN_TOKEN"]}
                http.post(f"{URL}/api/v1/skip", headers=operator, json={"keys": [skipped]}).raise_for_status()
                self.next = publish("render")
                await asyncio.Event().wait()
            went_on.set()

        async with AsyncHookonce(URL, WORKER_TOKEN) as worker:
            working = asyncio.create_task(worker.work("render/gpu", handle))
            await asyncio.wait_for(went_on.wait(), 60)
            self.assertEqual((await asyncio.to_thread(event_of, self.next))["runs"][0]["state"], "done")
            working.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await working
