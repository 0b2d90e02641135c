// The one call to Sume. A real studio would use Sume's SDK.
import { setTimeout } from "node:timers/promises";
import { setting } from "./settings.js";

const url = `${process.env.SUME_API_BASE_URL ?? "https://api.sume.com"}/v1/video-router/generate`;
const apiKey = setting("SUME_API_KEY");

/** Submits a job, and tries again while Sume is away. Sume makes one job for each idempotency key. */
export async function submitJob(prompt: string, webhookUrl: string, idempotencyKey: string): Promise<void> {
  const request = {
    method: "POST",
    headers: {
      authorization: `Bearer ${apiKey}`,
      "content-type": "application/json",
      "idempotency-key": idempotencyKey,
    },
    body: JSON.stringify({ model: "seedance-2.5", prompt, webhook_url: webhookUrl }),
  };
  for (const pause of [500, 2000, 5000, undefined]) {
    const response = await fetch(url, { ...request, signal: AbortSignal.timeout(15_000) }).catch(() => undefined);
    const answer = await response?.text().catch(() => "");
    if (response?.ok) {
      return;
    }
    if (pause === undefined || (response && response.status < 500 && response.status !== 429)) {
      throw new Error(response ? `Sume answered ${response.status}: ${answer}` : "Sume cannot be reached");
    }
    await setTimeout(pause);
  }
}
