import { Queue } from "../system/queue.js";
import type { Workspace } from "../workspace/workspace.js";
import { findRoot, type HeldFile, listDrafted } from "./held.js";

/** One of a run's workspaces. It is opened at its first use, and kept to the calls that the run holds for it. */
export class OpenWorkspace {
  /** How many of the held calls change its folder. */
  plans = 0;
  #files: readonly HeldFile[] = [];
  /** Whether the workspace holds other calls than these. */
  #needsFit = false;
  #workspace: Workspace | undefined;
  /** Behind the proxy calls come side by side, and a workspace takes one request at a time. */
  readonly #queue = new Queue();

  constructor(
    readonly root: string,
    private readonly open: (root: string) => Promise<Workspace>,
  ) {}

  /** Takes all of the run's held calls. The list is shared: who adds a call to it must add that to the workspace too. */
  setFiles(files: readonly HeldFile[]): void {
    const [old, now] = [this.#files, files].map((all) => this.#select(all).map(({ file }) => file)) as [
      string[],
      string[],
    ];
    this.#needsFit ||= old.join() !== now.join();
    this.#files = files;
    this.plans = now.length;
  }

  /** Gives `work` the workspace, with the held calls in it but those in `without`. */
  use<Result>(work: (workspace: Workspace) => Result | Promise<Result>, without: HeldFile[] = []): Promise<Result> {
    return this.#queue.add(async () => {
      this.#workspace ??= await this.open(this.root);
      const workspace = this.#workspace;
      if (this.#needsFit || without.length > 0 || workspace.isOutdated()) {
        const [files, isPartial] = [this.#files, without.length > 0];
        this.#needsFit = true;
        await workspace.fit(listDrafted(this.#select(files).filter((file) => !file.claim && !without.includes(file))));
        this.#needsFit = isPartial || files !== this.#files;
      }
      return work(workspace);
    });
  }

  close(): void {
    void this.#queue.add(() => this.#workspace?.close()).catch(() => {});
  }

  #select(files: readonly HeldFile[]): HeldFile[] {
    return files.filter(({ held }) => findRoot(held) === this.root);
  }
}
