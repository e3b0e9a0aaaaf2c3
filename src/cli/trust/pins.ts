import { savePin } from "../../config/edit.js";
import { type Pin, readPins } from "../../config/lock.js";
import type { Effect } from "../../gate/call.js";
import { proposeEffect } from "../../lint/annotations.js";
import type { Connection } from "../../mcp/connection.js";
import { HoldfastError } from "../../system/error.js";
import { canonicalJson } from "../../system/json.js";
import type { Catalog } from "../../toolbox/catalog.js";
import { serverChange } from "../../toolbox/trust.js";

export type Corrections = Map<string, Effect>;

export function pinServer(catalog: Catalog, connection: Connection, corrections: Corrections): void {
  const { configFile } = catalog.setup;
  if (!configFile) throw new HoldfastError("There is no config to keep a lock beside. Name one with --config.");
  const { spec, instructions, tools } = connection;
  const effects = corrections.size > 0 ? Object.fromEntries(corrections) : undefined;
  const pin = { launch: spec.launch, instructions, tools, effects };
  savePin(configFile, spec.name, pin);
  catalog.repin(new Map(catalog.pins).set(spec.name, readPins(configFile).get(spec.name) ?? pin));
}

/** The earlier corrections that still stand. One that made a tool run freely does not outlive a change to that tool. */
export function listCorrections(connection: Connection, pin: Pin | undefined): Corrections {
  const entries = Object.entries(pin?.effects ?? {}).filter(([name, effect]) => {
    const [before, now] = [pin?.tools, connection.tools].map((tools) => tools?.find((tool) => tool.name === name));
    return now && (effect === "destroy" || effect === "send" || canonicalJson(before) === canonicalJson(now));
  });
  return new Map(entries);
}

/** An effect for each tool that declares none and has been given none, where its name suggests one. */
export function listProposals({ spec, tools }: Connection, corrections: Corrections): Corrections {
  const open = tools.filter(({ name }) => !spec.effects.has(name) && !corrections.has(name));
  return new Map(open.flatMap((tool) => [proposeEffect(tool) ?? []].flat().map((effect) => [tool.name, effect])));
}

export function isAsPinned(connection: Connection, pin: Pin | undefined): boolean {
  const sorted = (tools: Pin["tools"]): string => canonicalJson(tools.toSorted((a, b) => (a.name < b.name ? -1 : 1)));
  return pin !== undefined && !serverChange(connection, pin) && sorted(pin.tools) === sorted(connection.tools);
}
