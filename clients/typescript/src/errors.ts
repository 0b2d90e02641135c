import type { Code } from "./types.js";

/** A request that Hookonce refused, or that got no answer from it. */
export class HookonceError extends Error {
  override readonly name = "HookonceError";
  /** The API's code. It is "unavailable" if no answer came, or one that was not Hookonce's. */
  readonly code: Code;
  /** The HTTP status, or 0 if there was no answer. */
  readonly status: number;

  constructor(message: string, code: Code, status = 0, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.status = status;
  }
}

/** Reports whether error is a HookonceError with one of the codes. */
export function hasCode(error: unknown, ...codes: Code[]): error is HookonceError {
  return error instanceof HookonceError && codes.includes(error.code);
}

/** A worker's handler throws this to say how its task is retried. Any other error is retried as the step says. */
export class TaskError extends Error {
  override readonly name = "TaskError";
  /** Makes the run dead at once. */
  readonly permanent: boolean;
  readonly retryAfterSeconds?: number;

  constructor(message: string, options: { permanent?: boolean; retryAfterSeconds?: number } = {}) {
    super(message);
    this.permanent = options.permanent ?? false;
    this.retryAfterSeconds = options.retryAfterSeconds;
  }
}
