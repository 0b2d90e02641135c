// Requests to the API. Every one that the client makes is safe to repeat.
import { HookonceError, hasCode } from "./errors.js";
import type { Schemas } from "./types.js";

export interface Connection {
  /** The console's URL, such as https://hooks.example.com/hookonce. */
  url: string;
  /** An app token, or for a worker the token of its step. */
  token: string;
  /** How long to repeat a request while the server is away. The default is 30. */
  retrySeconds?: number;
}

export interface Call {
  method: "GET" | "PUT" | "POST";
  path: string;
  body?: BodyInit;
  headers?: Record<string, string>;
  /** How long one try may take. The default is 15. */
  timeoutSeconds?: number;
  retrySeconds?: number;
  signal?: AbortSignal;
}

/** How long the server is asked to hold a request. It is under the limit of common proxies. */
export const longPollSeconds = 25;

export class Transport {
  readonly #base: string;
  readonly #token: string;
  readonly #retrySeconds: number;

  constructor({ url, token, retrySeconds = 30 }: Connection) {
    if (!/^https?:\/\/[^/?#@]+[^?#]*$/.test(url) || !URL.canParse(url) || new URL(url).username) {
      throw new TypeError("url must be the console's URL, such as https://hooks.example.com/hookonce");
    }
    // fetch would quote a malformed token in its error.
    if (!/^[ -~]+$/.test(token?.trim() ?? "")) {
      throw new TypeError("token must be one line of printable ASCII, and not empty");
    }
    this.#base = `${url.replace(/\/+$/, "")}/api/v1/`;
    this.#token = token.trim();
    this.#retrySeconds = retrySeconds;
  }

  /** Makes a call, repeats it while the server is away, and returns the JSON of the answer. */
  async send<Answer>(call: Call): Promise<Answer> {
    let giveUpAt: number | undefined;
    for (let pause = 100; ; pause = Math.min(pause * 2, 2000)) {
      try {
        return await this.#sendOnce<Answer>(call);
      } catch (error) {
        giveUpAt ??= Date.now() + (call.retrySeconds ?? this.#retrySeconds) * 1000;
        if (!isTemporary(error) || Date.now() >= giveUpAt) {
          throw error;
        }
      }
      await sleep(pause * (0.5 + Math.random() / 2), call.signal);
    }
  }

  async #sendOnce<Answer>({ method, path, body, headers, timeoutSeconds = 15, signal }: Call): Promise<Answer> {
    signal?.throwIfAborted();
    const request = new AbortController();
    const abort = () => request.abort();
    const timer = Number.isFinite(timeoutSeconds) ? setTimeout(abort, timeoutSeconds * 1000) : undefined;
    signal?.addEventListener("abort", abort);
    let response: Response;
    let text: string;
    try {
      response = await fetch(this.#base + path, {
        method,
        body,
        headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json", ...headers },
        redirect: "manual",
        signal: request.signal,
      });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      throw new HookonceError(`no answer came from ${this.#base}`, "unavailable", 0, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    return readAnswer(response, text) as Answer;
  }
}

function readAnswer({ ok, status }: Response, text: string): unknown {
  const answer = parseJSON(text);
  if (status === 204 || (ok && answer)) {
    return answer;
  }
  const refusal = answer as Partial<Schemas["Error"]> | undefined;
  if (typeof refusal?.error === "string" && refusal.code) {
    throw new HookonceError(refusal.error, refusal.code, status);
  }
  if (status === 413) {
    throw new HookonceError("the request is too large for the proxy in front of Hookonce", "too_large", status);
  }
  const message = `the answer, with status ${status}, is not Hookonce's: it is down, or url is not its console's`;
  throw new HookonceError(message, "unavailable", status);
}

function parseJSON(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isTemporary(error: unknown): boolean {
  return hasCode(error, "unavailable", "busy") && (error.status >= 500 || [0, 408, 429].includes(error.status));
}

/** Joins names into a path. */
export function pathOf(...names: string[]): string {
  // fetch resolves these as a browser would, even when they are escaped.
  if (names.some((name) => !name || name === "." || name === "..")) {
    throw new HookonceError('an id or a name cannot be empty, "." or ".."', "invalid");
  }
  return names.map(encodeURIComponent).join("/");
}

/** Like JSON.stringify, but refuses the values which that would silently turn into null or {}. */
export function toJSON(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) => {
    if (typeof member === "number" && !Number.isFinite(member)) {
      throw new TypeError(`${member} cannot be written as JSON`);
    }
    if (member instanceof Set || member instanceof Map) {
      throw new TypeError(`a ${member.constructor.name} cannot be written as JSON`);
    }
    return member;
  });
}

/** Waits for some milliseconds, or until signal is aborted. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
