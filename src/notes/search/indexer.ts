import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { errorMessage } from "../../system/error.js";
import type { NotesScope } from "../../system/notes.js";
import { packageFolder } from "../../system/package.js";
import type { IndexData } from "./word-index.js";

export interface IndexerJob {
  readonly scope: NotesScope;
  readonly cache: string;
}

/** Long enough for the answer to leave first, and for a short-lived server never to pay for a thread. */
const DELAY_MS = 100;

/** Builds the index in a thread, one build at a time. It never keeps the process alive. */
export class Indexer {
  private timer: NodeJS.Timeout | undefined;
  private worker: Worker | undefined;
  private isOver = false;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly job: IndexerJob,
    private readonly onBuilt: (data: IndexData) => void,
  ) {}

  request(): void {
    if (!this.isOver && !this.worker) this.timer ??= setTimeout(() => this.start(), DELAY_MS).unref();
  }

  /** Until the build that is requested or under way has ended. */
  async wait(): Promise<void> {
    if (this.timer || this.worker) await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  close(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    void this.worker?.terminate();
  }

  start(): void {
    const fail = (error: unknown): void => {
      this.isOver = true;
      console.error(
        `holdfast: searches will be slower, because the notes could not be indexed: ${errorMessage(error)}`,
      );
    };
    try {
      this.worker = startWorker();
      this.worker.postMessage(this.job);
      this.worker.on("error", fail).on("message", this.onBuilt);
      this.worker.on("exit", () => {
        this.timer = this.worker = undefined;
        for (const resolve of this.waiting.splice(0)) resolve();
      });
      // A listener for messages would keep the process alive.
      this.worker.unref();
    } catch (error) {
      fail(error);
    }
  }
}

/** A thread that waits for its job: see worker.ts. */
export function startWorker(): Worker {
  const script = join(packageFolder(), "dist", "notes-worker.cjs");
  const worker = new Worker(script, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } });
  worker.unref();
  return worker;
}
