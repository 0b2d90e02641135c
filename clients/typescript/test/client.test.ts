// Tests of the installed package, on Node and on Deno. test/clients starts them, with a server and hookonce fake.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { env } from "node:process";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Handler, Hookonce, type Order, type Schemas, TaskError, verify } from "hookonce";

const { CONSOLE_URL: url = "", APP_TOKEN: token = "", WORKER_TOKEN: workerToken = "", FORWARD_SECRET = "" } = env;
const hookonce = Hookonce({ url, token, source: "sume" });

async function submit(order: Order<unknown>, prompt: string): Promise<void> {
  const response = await fetch(`${env.SUME_API_BASE_URL}/v1/video-router/generate`, {
    method: "POST",
    headers: { authorization: `Bearer ${env.SUME_API_KEY}`, "idempotency-key": order.idempotencyKey },
    body: JSON.stringify({ model: "m", prompt, webhook_url: order.webhookUrl }),
  });
  assert.equal(response.status, 202, await response.text());
}

async function eventOf(key: string, wait = "20s"): Promise<Schemas["EventDetail"]> {
  const headers = { authorization: `Bearer ${token}` };
  return (await fetch(`${url}/api/v1/events/shop/${key}?wait=${wait}`, { headers })).json();
}

async function withServer(port: number, listener: RequestListener, use: (url: string) => Promise<void>) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
  try {
    await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

async function withWorker(handler: Handler, use: () => Promise<void>): Promise<void> {
  const stop = new AbortController();
  const options = { signal: stop.signal, onError: () => {} };
  const working = Hookonce({ url, token: workerToken }).work("render/gpu", handler, options);
  try {
    await Promise.race([working, use()]);
  } finally {
    stop.abort();
    await working;
  }
}

async function publish(type: string, body: unknown = {}): Promise<string> {
  return (await hookonce.publish({ source: "shop", key: randomUUID(), type, body })).key;
}

test("an order fails, is tried again, and ends in a file", async () => {
  const id = `order/17 ü?${randomUUID()}`;
  const first = await hookonce.expect(id, { context: { email: "a@example.com" } });
  assert.equal(first.context.email, "a@example.com");
  assert.equal((await hookonce.expect(id, { context: first.context })).webhookUrl, first.webhookUrl);
  assert.equal((await hookonce.progress(id)).status, "waiting");
  await assert.rejects(hookonce.wait(id, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });

  await submit(first, "busy");
  const failed = await hookonce.wait(id);
  assert.deepEqual([failed.status, failed.error], ["failed", "timeout"]);

  const second = await hookonce.again(id, { after: first.idempotencyKey });
  assert.notEqual(second.idempotencyKey, first.idempotencyKey);
  await submit(second, "a tram");
  const done = await hookonce.wait(id);
  assert.deepEqual([done.status, done.try], ["done", 2]);
  const video = await fetch(done.files[0]?.url ?? "");
  assert.equal((await video.arrayBuffer()).byteLength, done.files[0]?.size_bytes);
  assert.equal((await (await fetch(first.statusUrl)).json()).status, "done");
});

test("errors have the API's codes", async () => {
  const id = randomUUID();
  await assert.rejects(hookonce.order(id), { name: "HookonceError", code: "not_found", status: 404 });
  await assert.rejects(hookonce.expect(id, { within: "soon" }), { code: "invalid" });
  await assert.rejects(hookonce.expect(".."), { code: "invalid" });
  await hookonce.expect(id);
  await assert.rejects(hookonce.expect(id, { context: { other: true } }), { code: "conflict" });
  await assert.rejects(Hookonce({ url, token: "wrong" }).order(id), { code: "unauthorized" });
  await assert.rejects(Hookonce({ url, token }).work("render/gpu", String), { code: "unauthorized" });
  assert.throws(() => Hookonce({ url, token: "two\nlines" }), /^TypeError: token must be/);
});

test("a request is repeated when its answer is lost, until the time is up", async () => {
  let requests = 0;
  const proxy: RequestListener = async (request, response) => {
    const init = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: String(await buffer(request)) };
    const answer = await (await fetch(url + request.url, init)).text();
    requests++;
    if (requests === 1) {
      response.destroy();
    } else {
      response.writeHead(requests === 3 ? 200 : 502).end(requests === 3 ? answer : "Bad Gateway");
    }
  };
  await withServer(0, proxy, async (url) => {
    const event = { source: "shop", key: randomUUID(), type: "noted" };
    assert.deepEqual(await Hookonce({ url, token }).publish(event), { source: "shop", key: event.key, fresh: false });
    await assert.rejects(Hookonce({ url, token, retrySeconds: 0.1 }).publish(event), { code: "unavailable" });
  });
});

test("a worker fails what cannot be kept, goes on, and saves files", async () => {
  const handlers: Record<string, Handler> = {
    NaN: () => ({ score: Number.NaN }),
    Set: () => new Set([1]),
    "limit is 262144": () => "x".repeat(300_000),
    "request is over": () => "x".repeat(1_100_000),
    max_size: (task) => task.save("large.bin", new Uint8Array(20 << 20)),
    "no room on the GPU": () => Promise.reject(new TaskError("no room on the GPU", { permanent: true })),
    async good(task) {
      if (task.attempt === 1) {
        throw new Error("once more");
      }
      await task.save("notes/a b.txt", new Blob(["some words"]));
      return { key: task.envelope.key };
    },
  };
  await withWorker(
    (task) => handlers[task.envelope.body as string]?.(task),
    async () => {
      for (const reason of Object.keys(handlers).slice(0, -1)) {
        const { runs } = await eventOf(await publish("render", reason));
        assert.equal(runs[0]?.state, "dead");
        assert.match(runs[0]?.error ?? "", new RegExp(reason));
      }
      const key = await publish("render", "good");
      const { runs, files, attempts } = await eventOf(key);
      assert.match(JSON.stringify(runs[0]?.outputs), new RegExp(key));
      assert.match(attempts[0]?.error ?? "", /once more/);
      assert.equal(await (await fetch(files[0]?.url ?? "")).text(), "some words");
    },
  );
});

test("a worker hears from its renewals that a task was skipped", async () => {
  const key = await publish("render");
  let heard = false;
  const handler: Handler = async ({ signal }) => {
    const headers = { authorization: `Bearer ${env.HOOKONCE_ADMIN_TOKEN}` };
    await (
      await fetch(`${url}/api/v1/skip`, { method: "POST", headers, body: JSON.stringify({ keys: [key] }) })
    ).text();
    await setTimeout(60_000, undefined, { signal }).catch(() => {
      heard = true;
    });
  };
  await withWorker(handler, async () => {
    while (!heard) {
      await setTimeout(20);
    }
  });
  assert.ok(heard);
});

test("the signature of forward is checked", async () => {
  const backend: RequestListener = async (request, response) => {
    const body = await buffer(request);
    verify(FORWARD_SECRET, body, request.headers);
    assert.throws(() => verify(FORWARD_SECRET, `${body} `, request.headers), { code: "unauthorized" });
    assert.throws(() => verify(FORWARD_SECRET, body, {}), { code: "unauthorized" });
    response.end();
  };
  await withServer(Number(env.BACKEND_PORT), backend, async () => {
    assert.equal((await eventOf(await publish("signed", "ü"))).runs[0]?.state, "done");
  });
});

test("the published vector of Standard Webhooks passes, at its own time only", () => {
  const headers = new Headers({
    "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "webhook-timestamp": "1614265330",
    "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  });
  const check = () => verify("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", '{"test": 2432232314}', headers);
  assert.throws(check, { code: "unauthorized" });
  const { now } = Date;
  Date.now = () => 1614265330_000;
  try {
    check();
  } finally {
    Date.now = now;
  }
});
