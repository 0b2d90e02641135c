// The studio's routes. An order's id is made before its form is shown, and is in the address of every page.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { hasCode } from "hookonce";
import { findOrder, placeOrder, resubmit } from "./orders.js";
import { formPage, messagePage, orderPage, retryPage } from "./pages.js";

type Answer = { status: number; body?: string; headers?: Record<string, string> };

const maxBodyBytes = 1 << 20;
const emailAddress = /^[^\s@<>,;"]+@[^\s@<>,;"]+$/;
const scripts = new Map([
  ["GET /player.js", readFileSync(new URL("player.js", import.meta.url), "utf8")],
  ["GET /hookonce.js", readFileSync(new URL(import.meta.resolve("hookonce/browser")), "utf8")],
]);

async function readBody(request: IncomingMessage): Promise<Buffer> {
  let body = Buffer.alloc(0);
  for await (const chunk of request) {
    body = Buffer.concat([body, chunk]);
    if (body.length > maxBodyBytes) {
      throw new Error("the request is too large");
    }
  }
  return body;
}

async function takeOrder(id: string, request: IncomingMessage): Promise<Answer> {
  const form = new URLSearchParams(String(await readBody(request)));
  const prompt = form.get("prompt")?.trim() ?? "";
  const email = form.get("email")?.trim() ?? "";
  if (prompt === "" || prompt.length > 500 || email.length > 254 || !emailAddress.test(email)) {
    return { status: 400, body: messagePage("An order needs a prompt of up to 500 characters, and an email address.") };
  }
  try {
    await placeOrder(id, { prompt, email });
    return { status: 303, headers: { location: `/orders/${id}` } };
  } catch (error) {
    if (hasCode(error, "conflict")) {
      return { status: 409, body: messagePage("This form has already been used for another order.") };
    }
    console.error(error);
    return { status: 502, body: retryPage({ prompt, email }) };
  }
}

async function route(request: IncomingMessage): Promise<Answer> {
  const call = `${request.method} ${request.url?.split("?")[0]}`;
  if (call === "GET /") {
    return { status: 303, headers: { location: `/orders/${randomUUID()}` } };
  }
  if (call === "POST /resubmit") {
    const body = JSON.stringify(await resubmit(await readBody(request), request.headers));
    return { status: 200, body, headers: { "content-type": "application/json" } };
  }
  if (scripts.has(call)) {
    return { status: 200, body: scripts.get(call), headers: { "content-type": "text/javascript; charset=utf-8" } };
  }
  const [, method, id] = /^(GET|POST) \/orders\/([0-9a-f-]{36})$/.exec(call) ?? [];
  if (!id) {
    return { status: 404, body: messagePage("There is no such page.") };
  }
  if (method === "POST") {
    return takeOrder(id, request);
  }
  const order = await findOrder(id);
  return { status: 200, body: order ? orderPage(order) : formPage() };
}

const server = createServer(async (request, response) => {
  const { status, body, headers } = await route(request).catch((error: unknown): Answer => {
    console.error(error);
    const status = hasCode(error, "unauthorized") ? 401 : 500;
    return { status, body: messagePage("Something went wrong. Please reload this page.") };
  });
  response.writeHead(status, { "content-type": "text/html; charset=utf-8", "cache-control": "no-store", ...headers });
  response.end(body);
});

server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`The studio is at http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
