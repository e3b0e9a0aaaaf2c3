import { setTimeout as pause } from "node:timers/promises";
import { type Progress, type RequestOptions, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import { type Limits, milliseconds } from "../config/limits.js";
import { unlessAborted } from "../system/abort.js";

const OVERTIME = new SdkError(SdkErrorCode.RequestTimeout, "The call took too long");

/**
 * Sends a request whose timeout starts again with each report of progress, whether or not anyone listens. Past
 * `maxTime` a report cancels it instead, since the proxy and `review` have no run whose limit would.
 */
export async function withCallTimeout<T>(
  { callTimeout, maxTime }: Limits,
  { signal, onProgress }: { readonly signal: AbortSignal; readonly onProgress?: (progress: Progress) => void },
  send: (request: RequestOptions) => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + milliseconds(Math.max(maxTime, callTimeout));
  const call = new AbortController();
  const interrupt = (): void => call.abort(signal.reason);
  signal.addEventListener("abort", interrupt);
  const onprogress = ({ progress, total, message }: Progress): void => {
    // Not the SDK's `maxTotalTimeout`, which does not tell the server to stop.
    if (performance.now() > deadline) call.abort(OVERTIME);
    else onProgress?.({ progress, total, message });
  };
  try {
    return await send({
      signal: call.signal,
      timeout: milliseconds(callTimeout),
      resetTimeoutOnProgress: true,
      onprogress,
    });
  } finally {
    signal.removeEventListener("abort", interrupt);
  }
}

/** The same for a call in this process. Its signal is made only if it asks for one, since that costs more than most calls. */
export function withLocalTimeout<T>(
  { callTimeout }: Limits,
  signal: AbortSignal,
  call: (context: { readonly signal: AbortSignal }) => Promise<T>,
): Promise<T> {
  const own = new AbortController();
  return new Promise((resolve, reject) => {
    const release = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    };
    const stop = (): void => {
      release();
      own.abort(signal.aborted ? signal.reason : new SdkError(SdkErrorCode.RequestTimeout, "The call took too long"));
      reject(own.signal.reason);
    };
    const timer = setTimeout(stop, milliseconds(callTimeout));
    signal.addEventListener("abort", stop);
    call(own).then(resolve, reject).finally(release);
  });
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
