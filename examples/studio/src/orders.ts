// From an order to its video. The studio stores nothing: Hookonce holds each order, under the studio's own id.
import type { IncomingHttpHeaders } from "node:http";
import { type Envelope, Hookonce, hasCode, type Order, verify } from "hookonce";
import { setting } from "./settings.js";
import { submitJob } from "./sume.js";

export type Details = { prompt: string; email: string };

const hookonce = Hookonce({ url: `${setting("HOOKS_URL")}/hookonce`, token: setting("APP_TOKEN") });
const forwardSecret = setting("FORWARD_SECRET");
const within = `${process.env.DEADLINE_SECONDS ?? 1800}s`;

/** Expects the job, and then submits it. To repeat this, after a double click or a crash, makes no second job. */
export async function placeOrder(id: string, details: Details): Promise<void> {
  await submit(await hookonce.expect(id, { context: details, labels: { order: id }, within }));
}

/** Returns the order with a fresh status URL, or undefined if it has not been placed. */
export async function findOrder(id: string): Promise<Order<Details> | undefined> {
  return hookonce
    .order<Details>(id)
    .catch((error) => (hasCode(error, "not_found") ? undefined : Promise.reject(error)));
}

/** Answers the step "resubmit" of hookonce.yaml: a job that may do better next time gets one more try. */
export async function resubmit(body: Buffer, headers: IncomingHttpHeaders): Promise<{ resubmitted: boolean }> {
  verify(forwardSecret, body, headers);
  const { expectation }: Envelope = JSON.parse(body.toString());
  if (expectation?.try !== 1 || !expectation.idempotency_key) {
    return { resubmitted: false };
  }
  await submit(await hookonce.again<Details>(expectation.id, { after: expectation.idempotency_key, within }));
  return { resubmitted: true };
}

async function submit({ context, progress, webhookUrl, idempotencyKey }: Order<Details>): Promise<void> {
  // Sume may have forgotten the key of a job that ended long ago.
  if (progress.status === "waiting" || progress.status === "overdue") {
    await submitJob(context.prompt, webhookUrl, idempotencyKey);
  }
}
