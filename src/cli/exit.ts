export const EXIT = { done: 0, failed: 1, usage: 2, attention: 3, limit: 4, interrupted: 130 } as const;

const PRECEDENCE = [EXIT.interrupted, EXIT.usage, EXIT.failed, EXIT.limit, EXIT.attention];

/** The code to exit with where several apply. */
export function pickWorst(codes: readonly number[]): number {
  return PRECEDENCE.find((code) => codes.includes(code)) ?? EXIT.done;
}

export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Runs work that Ctrl-C aborts, so that it can record its ending and stop its servers. */
export async function interruptible<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const handlers = SIGNALS.map((name) => [name, () => controller.abort(name)] as const);
  for (const [name, handler] of handlers) process.on(name, handler);
  try {
    return await work(controller.signal);
  } finally {
    for (const [name, handler] of handlers) process.off(name, handler);
  }
}
