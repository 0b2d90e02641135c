import { Webhook } from "standardwebhooks";
import { HookonceError } from "./errors.js";

type RequestHeaders = Headers | Record<string, string | string[] | undefined>;

/**
 * Checks that a request comes from a forward step with this secret, and was signed in the last five minutes.
 * Pass the body exactly as it came. It throws a HookonceError with the code "unauthorized" if the check fails.
 */
export function verify(secret: string, body: string | Uint8Array, headers: RequestHeaders): void {
  const webhook = new Webhook(secret);
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const texts = Object.fromEntries(entries.map(([name, value]) => [name, String(value ?? "")]));
  try {
    webhook.verify(body, texts, { jsonParse: false });
  } catch (cause) {
    throw new HookonceError(`the signature is wrong: ${(cause as Error).message}`, "unauthorized", 401, { cause });
  }
}
