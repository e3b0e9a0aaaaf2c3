import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { errorCode, errorMessage } from "../system/error.js";
import { packageFolder } from "../system/package.js";
import type { Kind } from "./kinds.js";
import { LIMITS, type Limits, MEGABYTE, OverLimit, outOfMemory } from "./readers/limits.js";
import type { Extracted, Unit } from "./readers/result.js";
import type { Reply, Request } from "./worker.js";

export type { Extracted, Unit };

interface Job {
  readonly kind: Kind;
  readonly bytes: Uint8Array;
  readonly isUrgent: boolean;
  readonly resolve: (result: Extracted) => void;
}

const CLOSED: Extracted = {
  kind: "none",
  reason: "Holdfast stopped before it was read. Ask again.",
  isTemporary: true,
};

/** Extracts text in one thread, one file at a time. It keeps the process alive only while an urgent job is pending. */
export class Extractor {
  readonly #limits: Limits;
  readonly #idleMs: number;
  readonly #urgent: Job[] = [];
  readonly #background: Job[] = [];
  #running: Job | undefined;
  #worker: Worker | undefined;
  /** The running job's deadline, or else the end of the idle worker. */
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor({ idleMs = 5_000, ...limits }: Partial<Limits> & { idleMs?: number } = {}) {
    this.#limits = { ...LIMITS, ...limits };
    this.#idleMs = idleMs;
  }

  /** Never rejects. An urgent job waits only for the running one and for earlier urgent ones. The bytes are copied. */
  extract(kind: Kind, bytes: Uint8Array, options: { urgent?: boolean } = {}): Promise<Extracted> {
    const { inputMb } = this.#limits;
    if (this.#isClosed) return Promise.resolve(CLOSED);
    if (bytes.length > inputMb * MEGABYTE) {
      return Promise.resolve(refuse(new OverLimit(`it is too large, at over ${inputMb} MB`)));
    }
    return new Promise((resolve) => {
      const isUrgent = options.urgent === true;
      (isUrgent ? this.#urgent : this.#background).push({ kind, bytes, isUrgent, resolve });
      this.#advance();
    });
  }

  /** Ends the thread. Pending and later jobs get a temporary `none`. */
  close(): void {
    this.#isClosed = true;
    for (const job of [...this.#urgent.splice(0), ...this.#background.splice(0)]) job.resolve(CLOSED);
    this.#finish({ result: CLOSED, isSpent: true });
  }

  #advance(): void {
    if (!this.#running) {
      clearTimeout(this.#timer);
      this.#running = this.#urgent.shift() ?? this.#background.shift();
      if (this.#running) this.#send(this.#running);
      else if (this.#worker) this.#timer = setTimeout(() => this.#endWorker(), this.#idleMs).unref();
    }
    if (this.#running?.isUrgent || this.#urgent.length > 0) this.#worker?.ref();
    else this.#worker?.unref();
  }

  #send({ kind, bytes }: Job): void {
    const { seconds } = this.#limits;
    const giveUp = (): void =>
      this.#finish({ result: refuse(new OverLimit(`it took too long, over ${seconds} s`)), isSpent: true });
    this.#timer = setTimeout(giveUp, seconds * 1000).unref();
    try {
      this.#worker ??= this.#startWorker();
      const copy = new Uint8Array(bytes);
      this.#worker.postMessage({ kind, bytes: copy, limits: this.#limits } satisfies Request, [copy.buffer]);
    } catch (error) {
      // Not at once: a long queue would fail by recursion.
      queueMicrotask(() => this.#fail(error));
    }
  }

  #startWorker(): Worker {
    const worker = new Worker(join(packageFolder(), "dist", "extract-worker.cjs"), {
      execArgv: [],
      env: {},
      resourceLimits: { maxOldGenerationSizeMb: this.#limits.heapMb, maxYoungGenerationSizeMb: 16 },
    });
    // A worker that was replaced may still speak, and not of the running job.
    const isCurrent = (): boolean => worker === this.#worker;
    return worker
      .on("message", (reply: Reply) => isCurrent() && this.#finish(reply))
      .on("error", (error) => isCurrent() && this.#fail(error));
  }

  #fail(error: unknown): void {
    const reason = `the reader failed (${errorMessage(error)}). Ask again, and if it still fails, reinstall Holdfast.`;
    const result: Extracted =
      errorCode(error) === "ERR_WORKER_OUT_OF_MEMORY"
        ? refuse(outOfMemory(this.#limits.heapMb))
        : { kind: "none", reason, isTemporary: true };
    this.#finish({ result, isSpent: true });
  }

  #finish({ result, isSpent }: Reply): void {
    if (isSpent) this.#endWorker();
    this.#running?.resolve(result);
    this.#running = undefined;
    this.#advance();
  }

  #endWorker(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
  }
}

function refuse({ message }: OverLimit): Extracted {
  return { kind: "none", reason: message };
}
