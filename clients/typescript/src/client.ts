import { type Call, type Connection, longPollSeconds, pathOf, sleep, Transport, toJSON } from "./transport.js";
import type { NewEvent, Progress, Published, Schemas } from "./types.js";
import { type Handler, type WorkOptions, work } from "./worker.js";

export interface Options extends Connection {
  /** The source of the jobs that are expected. It may be left out if there is only one. */
  source?: string;
}

export interface ExpectOptions<Context> {
  /** What the flows need to know of the order. A context step outputs it. */
  context?: Context;
  labels?: Record<string, string>;
  /** How long the job may take. The default is "30m". */
  within?: string;
  /** The one flow that progress goes by. The default is all of them. */
  flow?: string;
  /** Set it to false if the id is the provider's, and not your own. */
  ownId?: boolean;
}

/** An expected job. The URLs need the server's setting url, and are empty without it. */
export interface Order<Context = Record<string, unknown>> {
  id: string;
  context: Context;
  /** Submit the job with this webhook URL and this idempotency key. */
  webhookUrl: string;
  idempotencyKey: string;
  /** A browser can watch this, with no token, for 7 days. */
  statusUrl: string;
  progress: Progress;
}

export interface Hookonce {
  /** Says that a job is about to be submitted. The same call again gives the same order. */
  expect<Context extends object>(id: string, options?: ExpectOptions<Context>): Promise<Order<Context>>;
  /** Returns an order as it stands, with a new status URL and new links. */
  order<Context = Record<string, unknown>>(id: string): Promise<Order<Context>>;
  /** Returns how far an order has got. */
  progress(id: string): Promise<Progress>;
  /** Waits until an order's progress is final. To limit the time, pass AbortSignal.timeout(milliseconds). */
  wait(id: string, options?: { signal?: AbortSignal }): Promise<Progress>;
  /** Replaces the try whose idempotency key is after. The same call again gives the same order. */
  again<Context = Record<string, unknown>>(
    id: string,
    options: { after: string; within?: string },
  ): Promise<Order<Context>>;
  /** Publishes one of the application's own events. A key that is known starts no work. */
  publish(event: NewEvent): Promise<Published>;
  /** Does the tasks of a pulled step, named "FLOW/STEP", until the signal is aborted or the token is refused. */
  work(step: string, handler: Handler, options?: WorkOptions): Promise<void>;
}

/** Returns a client of a Hookonce server. */
export function Hookonce(options: Options): Hookonce {
  const transport = new Transport(options);
  const pathTo = (id: string) => pathOf("expectations", options.source ?? "-", id);

  async function getOrder<Context>(call: Call): Promise<Order<Context>> {
    const answer = await transport.send<Schemas["Expected"]>(call);
    return {
      id: answer.id,
      context: answer.context as Context,
      webhookUrl: answer.webhook_url ?? "",
      idempotencyKey: answer.idempotency_key,
      statusUrl: answer.status_url ?? "",
      progress: answer.progress,
    };
  }

  return {
    async expect(id, { ownId = true, ...rest } = {}) {
      return getOrder({ method: "PUT", path: pathTo(id), body: toJSON({ ...rest, own_id: ownId }) });
    },
    async order(id) {
      return getOrder({ method: "GET", path: pathTo(id) });
    },
    async progress(id) {
      return (await getOrder({ method: "GET", path: pathTo(id) })).progress;
    },
    async wait(id, { signal } = {}) {
      const path = `${pathTo(id)}?wait=${longPollSeconds}s`;
      for (;;) {
        const { progress } = await getOrder({ method: "GET", path, timeoutSeconds: longPollSeconds + 15, signal });
        if (progress.final) {
          return progress;
        }
        await sleep(200, signal); // A server that is stopping answers at once.
      }
    },
    async again(id, request) {
      return getOrder({ method: "POST", path: `${pathTo(id)}/again`, body: toJSON(request) });
    },
    async publish(event) {
      return transport.send({ method: "POST", path: "events", body: toJSON(event) });
    },
    work: (step, handler, workOptions) => work(transport, step, handler, workOptions),
  };
}
