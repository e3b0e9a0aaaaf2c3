import type { ObservedChange } from "../run/changes.js";

/** State that is judged by its content, since its files change with a mere read, and do not show whether anything was lost. */
export interface Store {
  /** Whether a change to this file is the store's to judge. */
  owns(file: string): boolean;
  /** What has changed in its content since the last look. The first look finds nothing. */
  look(): Promise<StoreChange[]>;
}

export interface StoreChange extends Pick<ObservedChange, "kind" | "before" | "after"> {
  /** The file or folder of the store. */
  readonly file: string;
  /** The part of it that changed, such as a branch. */
  readonly part?: string;
}
