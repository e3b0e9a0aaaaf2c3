import type { Permit } from "../gate/gate.js";
import type { CallOptions, CallResponse } from "../mcp/connection.js";
import { CALL_KEY, PAGE_KEY, RUN_KEY } from "../system/meta.js";
import { saveImages } from "../trace/images.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import { type FormattedResult, formatResult, listImages } from "./result.js";

export interface Sent extends FormattedResult {
  readonly ms: number;
  /** What came back, as it came. */
  readonly response: CallResponse;
  /** What differed in its server's folder afterwards, if that server has one and no sandbox. */
  readonly diff?: string;
}

/** The history has all of it. */
const MAX_DIFF = 20_000;

export interface SendOptions extends Omit<CallOptions, "meta"> {
  readonly catalog: Catalog;
  /** Tell the server which run, and which call of it, this is. */
  readonly run?: string;
  readonly id?: string;
  /** Tells it how large a page of results may be. */
  readonly pageBytes?: number;
}

/** Where every call leaves, for the loop, the proxy, the injection test and a review alike. */
export async function send(
  { connection, method, definition }: Pick<CatalogTool, "connection" | "definition" | "method">,
  permit: Permit,
  { catalog, run, id, pageBytes, signal, onProgress }: SendOptions,
): Promise<Sent> {
  const options = { signal, meta: { [RUN_KEY]: run, [CALL_KEY]: id, [PAGE_KEY]: pageBytes }, onProgress };
  const request = (): Promise<Sent> =>
    receive(catalog, () =>
      method ? connection.lookUp(permit, options) : connection.call(permit, definition, options),
    );
  const folder = catalog.folders.get(connection.spec.name);
  if (folder?.kind !== "observed" || run === undefined) return request();
  const observed = await folder.observe(request, { run, call: id, tool: definition.name });
  if (typeof observed === "string")
    return receive(catalog, async () => ({ kind: "error", outcome: "not_run", error: `Not run: ${observed}.` }));
  const diff = observed.diff && catalog.redactor.text(observed.diff);
  return {
    ...observed.result,
    diff: diff && (diff.length > MAX_DIFF ? diff.slice(0, diff.lastIndexOf("\n", MAX_DIFF) + 1) : diff),
  };
}

/** Stores the images of a response for a run's model. Gives what its line says of them. */
export function keepImages(response: CallResponse | undefined, catalog: Catalog, run: string): string[] | undefined {
  const images = listImages(response, catalog.redactor);
  return images.length > 0 ? saveImages(images, run, catalog.setup.home) : undefined;
}

/** Times a request, and gives its response as the model and the trace get it. */
export async function receive(catalog: Catalog, request: () => Promise<CallResponse>): Promise<Sent> {
  const start = performance.now();
  const response = await request();
  const ms = Math.round((performance.now() - start) * 10) / 10;
  try {
    const { result, text, outcome } = formatResult(response, catalog.setup.limits.maxResult, catalog.redactor);
    return { result, text, outcome, ms, response };
  } catch {
    return {
      result: { error: "The call was made, but its result is nested too deeply to read." },
      outcome: "failed",
      ms,
      response,
    };
  }
}
