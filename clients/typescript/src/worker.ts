// The loop of a worker: claim a task, renew its lease while the handler runs, and report the result.
import { HookonceError, hasCode, TaskError } from "./errors.js";
import { type Call, longPollSeconds, pathOf, sleep, type Transport, toJSON } from "./transport.js";
import type { Envelope, Schemas } from "./types.js";

export interface Task {
  envelope: Envelope;
  attempt: number;
  /** It is the same for every attempt at the same work. */
  idempotencyKey: string;
  /** The event's exact bytes, in base64, and their type. */
  bodyBase64: string;
  contentType: string;
  /** It is aborted when the task is no longer this worker's. */
  signal: AbortSignal;
  /** Saves a file where the step's save says. For a large one, pass fs.openAsBlob(path). */
  save(name: string, content: Blob | Uint8Array | string): Promise<void>;
}

/** Does a task. What it returns is the step's output, and what it throws fails the attempt. */
export type Handler = (task: Task) => unknown;

export interface WorkOptions {
  /** How many tasks to do at a time. The default is 1. */
  concurrency?: number;
  /** The name that attempts and the status show. */
  name?: string;
  /** Once it is aborted, the worker finishes the tasks in hand and takes no more. */
  signal?: AbortSignal;
  /** It hears of failed tasks and of a server that is away. The default is console.error. */
  onError?: (error: unknown) => void;
}

const renewEveryMilliseconds = 2000;
const maxErrorLength = 4000;

export async function work(transport: Transport, step: string, handler: Handler, options: WorkOptions = {}) {
  const { concurrency = 1, name, onError = console.error } = options;
  if (step.split("/").length !== 2 || !Number.isInteger(concurrency) || concurrency < 1) {
    throw new TypeError('name the step as "FLOW/STEP", and give a concurrency of 1 or more');
  }
  const routes = new StepRoutes(transport, pathOf("work", ...step.split("/")), onError);
  const failed = new AbortController();
  const stop = AbortSignal.any(options.signal ? [options.signal, failed.signal] : [failed.signal]);

  async function loop(): Promise<void> {
    try {
      for (;;) {
        const tasks = await routes.claim(name, stop);
        for (const task of tasks) {
          await attempt(routes, task, handler);
        }
        if (tasks.length === 0) {
          await sleep(200, stop); // A server that is stopping answers at once.
        }
      }
    } catch (error) {
      if (!stop.aborted) {
        failed.abort(error);
      }
    }
  }

  await Promise.all(Array.from({ length: concurrency }, loop));
  failed.signal.throwIfAborted();
}

/** The routes of one step. */
class StepRoutes {
  constructor(
    private readonly transport: Transport,
    private readonly path: string,
    readonly onError: (error: unknown) => void,
  ) {}

  async claim(worker: string | undefined, signal: AbortSignal): Promise<Schemas["Task"][]> {
    const body = toJSON({ wait: longPollSeconds, worker } satisfies Schemas["Claim"]);
    const timeoutSeconds = longPollSeconds + 60;
    return (await this.send<Schemas["Tasks"]>("claim", { body, timeoutSeconds, signal })).tasks;
  }

  /** Repeats a request for as long as the server is away. */
  async send<Answer>(route: string, call: Partial<Call>): Promise<Answer> {
    for (;;) {
      try {
        return await this.transport.send({ method: "POST", path: `${this.path}/${route}`, retrySeconds: 5, ...call });
      } catch (error) {
        if (!hasCode(error, "unavailable", "busy")) {
          throw error;
        }
        this.onError(error);
        await sleep(1000, call.signal);
      }
    }
  }
}

async function attempt(routes: StepRoutes, claimed: Schemas["Task"], handler: Handler): Promise<void> {
  const { lease } = claimed;
  const held = new AbortController();
  const signal = held.signal;
  const renew = () => routes.send("renew", { body: toJSON({ lease }), timeoutSeconds: 5, signal });

  async function keepRenewing(): Promise<never> {
    for (;;) {
      await sleep(renewEveryMilliseconds, signal);
      await renew();
    }
  }

  const task: Task = {
    envelope: claimed.envelope,
    attempt: claimed.attempt,
    idempotencyKey: claimed.idempotency_key,
    bodyBase64: claimed.body_base64,
    contentType: claimed.content_type,
    signal,
    async save(name, content) {
      const headers = { "hookonce-lease": lease, "content-type": "application/octet-stream" };
      const body = content as BodyInit;
      const call: Partial<Call> = { method: "PUT", headers, body, timeoutSeconds: Infinity, signal };
      await keep(() => routes.send(pathOf("files", ...name.split("/")), call));
    },
  };

  try {
    await renew(); // This tells the server that the task has arrived.
    keepRenewing().catch((error: unknown) => held.abort(error));
    try {
      const output = await handler(task);
      await keep(() => routes.send("done", { body: toJSON({ lease, output } satisfies Schemas["Success"]) }));
    } catch (error) {
      signal.throwIfAborted();
      routes.onError(error);
      await routes.send("fail", { body: toJSON(failureOf(lease, error)) });
    }
  } catch (error) {
    if (!hasCode(error, "lease_lost")) {
      throw error;
    }
  } finally {
    held.abort();
  }
}

/** A result that cannot be kept is a permanent failure, since the same work would give it again. */
async function keep(send: () => Promise<unknown>): Promise<void> {
  try {
    await send();
  } catch (error) {
    if (error instanceof TypeError || (error instanceof HookonceError && [400, 413].includes(error.status))) {
      throw new TaskError(`the result cannot be kept: ${error.message}`, { permanent: true });
    }
    throw error;
  }
}

function failureOf(lease: string, error: unknown): Schemas["Failure"] {
  if (!(error instanceof TaskError)) {
    return { lease, error: String(error).slice(0, maxErrorLength) };
  }
  const seconds = error.retryAfterSeconds ?? 0;
  return {
    lease,
    error: error.message.slice(0, maxErrorLength),
    permanent: error.permanent,
    retry_after: seconds > 0 && Number.isFinite(seconds) ? seconds : undefined,
  };
}
