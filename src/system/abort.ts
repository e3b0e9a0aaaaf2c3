import { setMaxListeners } from "node:events";

/** The work's result, or undefined as soon as the signal aborts. The work itself goes on. */
export function unlessAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => resolve(undefined);
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", onAbort));
  });
}

/** Gives `work` a signal that aborts with `outer`, or after so many milliseconds. */
export async function withTimeLimit<Result>(
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), ms);
  const signal = outer ? AbortSignal.any([deadline.signal, outer]) : deadline.signal;
  setMaxListeners(0, signal);
  try {
    return await work(signal);
  } finally {
    clearTimeout(timer);
  }
}
