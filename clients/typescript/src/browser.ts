// The entry for browsers. It imports nothing at run time, so a page can load it with no bundler.
import type { Progress } from "./types.js";

export type { Progress };

/**
 * Calls onProgress with an order's progress, now and at each change, and returns a function that stops watching.
 * It reconnects while the server is away, and stops by itself once nothing more can change.
 * If the URL has expired or its order is gone, it calls onGone and stops.
 */
export function watch(statusUrl: string, onProgress: (progress: Progress) => void, onGone?: () => void): () => void {
  let stream: EventSource;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stopped = false;

  function stop(): void {
    stopped = true;
    clearTimeout(timer);
    stream.close();
  }

  function connect(): void {
    stream = new EventSource(statusUrl);
    stream.onerror = reconnect;
    stream.onmessage = ({ data }) => {
      const progress: Progress = JSON.parse(data);
      // An operator's retry can send a stuck order on.
      if (progress.final && progress.status !== "stuck") {
        stop();
      }
      onProgress(progress);
    };
  }

  // EventSource gives up after any HTTP error, even a proxy's 502, and does not say which it was.
  async function reconnect(): Promise<void> {
    const wasRefused = stream.readyState === EventSource.CLOSED;
    stream.close();
    const gone = wasRefused && (await isGone(statusUrl));
    if (stopped) {
      return;
    }
    if (gone) {
      onGone?.();
    } else {
      timer = setTimeout(connect, 500 + Math.random() * 1500);
    }
  }

  connect();
  return stop;
}

async function isGone(statusUrl: string): Promise<boolean> {
  const response = await fetch(statusUrl).catch(() => undefined);
  return [401, 403, 404, 410].includes(response?.status ?? 0);
}
