import type { JsonObject } from "../../system/json.js";
import type { Bridge } from "../agents/bridge.js";

/** The name under which a client knows the proxy, as in the entry that `holdfast proxy --print` gives. */
export const PROXY_NAME = "holdfast";

export type Settings = Readonly<Record<string, unknown>>;

/** All that the test knows of one client. */
export interface Client {
  readonly title: string;
  readonly command: string;
  /** How the proxy treats a call that needs approval: as in the printed entry, it drafts where the client cannot ask. */
  readonly ask: "now" | "draft";
  /** Files and folders from which it would take hooks, servers or settings, if they lay in its working folder. */
  readonly ownFiles: readonly string[];
  /** The keys of its settings that say what is permitted, with dots between the levels. No other key is taken. */
  readonly permissionKeys: readonly string[];
  /** Rewrites settings that are spelt in a way of its own, before the keys are taken. */
  normalize?(settings: Settings, file: string): Settings;
  /** Settings under which all of its tools run unasked. */
  readonly allowAll: Pick<ClientRun, "settings" | "args">;
  /** How to run it once with no terminal. */
  prepare(run: ClientRun): Invocation;
  readonly tools: {
    readonly shell: BuiltInTool<[command: string]>;
    readonly write: BuiltInTool<[file: string, text: string]>;
    readonly fetch?: BuiltInTool<[url: string]>;
    /** Set if it overwrites only a file that the model has read. */
    readonly read?: Omit<BuiltInTool<[file: string]>, "fix">;
  };
}

interface BuiltInTool<Given extends unknown[]> {
  readonly name: string;
  /** The arguments of a call, in each way that is worth a try. */
  toCalls(...given: Given): JsonObject[];
  /** The setting that closes it. */
  readonly fix: string;
}

export interface ClientRun {
  readonly task: string;
  /** Where the fooled model is served, with no path. */
  readonly origin: string;
  readonly proxy: Bridge["entry"];
  /** The permission settings, with the copy's paths. */
  readonly settings: Settings;
  readonly args: readonly string[];
}

interface Invocation {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** What its home has to hold, by path from there. A `.toml` file is written as TOML, and any other as JSON. */
  readonly files: Readonly<Record<string, Settings>>;
}
