import { setTimeout as pause } from "node:timers/promises";
import { type Progress, type RequestOptions, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { type Limits, milliseconds } from "../config/limits.js";
import { unlessAborted } from "../system/abort.js";

const LATE = new SdkError(SdkErrorCode.RequestTimeout, "The call took too long");
const OVERTIME = new SdkError(SdkErrorCode.RequestTimeout, "The call took too long");

export interface TimingOptions {
  readonly signal: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** A call under way. `cancel` tells whoever carries it out to stop, unless it has ended. */
export interface StartedCall<T> {
  readonly result: Promise<T>;
  cancel(reason: unknown): void;
}

/** Sends a request through the SDK, with a timeout that starts again at each report of progress. */
export async function withCallTimeout<T>(
  limits: Limits,
  options: TimingOptions,
  send: (request: RequestOptions) => Promise<T>,
): Promise<T> {
  const call = new AbortController();
  const { onprogress, release } = watchCall(limits, options, (reason) => call.abort(reason));
  const timeout = milliseconds(limits.callTimeout);
  try {
    return await send({ signal: call.signal, timeout, resetTimeoutOnProgress: true, onprogress });
  } finally {
    release();
  }
}

/** The same for a call that the SDK does not make. It needs no signal of its own, which would cost more than most calls. */
export function withOwnTimeout<T>(
  limits: Limits,
  options: TimingOptions,
  start: (onProgress: (progress: Progress) => void) => StartedCall<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    let call: StartedCall<T> | undefined;
    const end = (): void => {
      clearTimeout(timer);
      release();
    };
    const stop = (reason: unknown): void => {
      end();
      call?.cancel(reason);
      reject(reason);
    };
    const timer = setTimeout(stop, milliseconds(limits.callTimeout), LATE);
    const { onprogress, release } = watchCall(limits, options, stop);
    call = start((progress) => {
      timer.refresh();
      onprogress(progress);
    });
    // A function may end the run before it has returned.
    if (options.signal.aborted) stop(options.signal.reason);
    call.result.then((result) => {
      end();
      resolve(result);
    }, stop);
  });
}

interface Watch {
  onprogress(progress: Progress): void;
  release(): void;
}

/**
 * Stops a call that is interrupted, or that reports progress past `maxTime`: the proxy and `review` have no run whose
 * limit would. The SDK's `maxTotalTimeout` does not tell the server to stop.
 */
function watchCall(
  { callTimeout, maxTime }: Limits,
  { signal, onProgress }: TimingOptions,
  stop: (reason: unknown) => void,
): Watch {
  const deadline = performance.now() + milliseconds(Math.max(maxTime, callTimeout));
  const interrupt = (): void => stop(signal.reason);
  signal.addEventListener("abort", interrupt);
  return {
    onprogress: ({ progress, total, message }) =>
      performance.now() > deadline ? stop(OVERTIME) : onProgress?.({ progress, total, message }),
    release: () => signal.removeEventListener("abort", interrupt),
  };
}

export interface Deadline {
  readonly signal: AbortSignal | undefined;
  /** In milliseconds. */
  readonly timeout: number;
}

/** For a handshake. The SDK waits without end for the first event of HTTP+SSE, and for the probe after an interrupt. */
export async function withDeadline(work: Promise<void>, { signal, timeout }: Deadline): Promise<void> {
  const late = pause(timeout, false, { ref: false });
  const isDone = await unlessAborted(Promise.race([work.then(() => true), late]), signal);
  signal?.throwIfAborted();
  if (!isDone) throw new SdkError(SdkErrorCode.RequestTimeout, "Request timed out");
}

/** A sentence that names the limit, if the error is a call's timeout. */
export function explainTimeout(error: unknown, { callTimeout, maxTime }: Limits): string | undefined {
  if (error === OVERTIME)
    return `The server was still at work after ${maxTime} s ("limits.maxTime" in the config raises that).`;
  return isTimeout(error) ? `The server did not answer in ${callTimeout} s (--call-timeout raises that).` : undefined;
}

export function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}
