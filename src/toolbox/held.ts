import { namesBuiltIn, type Setup } from "../config/setup.js";
import { describeInCode, type HeldCall, toReviewId } from "../review/held.js";
import type { Servers } from "../review/review.js";
import type { CallLine } from "../trace/lines.js";
import type { Catalog } from "./catalog.js";
import { type CatalogTool, fingerprint } from "./entry.js";
import { keepImages, send } from "./send.js";

/** The catalog as a review needs it. A held call is made only to the very tool that it was held for. */
export function serveHeldCalls(catalog: Catalog): Servers {
  const findEntry = ({ question }: HeldCall): CatalogTool | undefined =>
    catalog.entries.find(({ server, tool }) => server === question.server && tool === question.tool);
  // A folder is listed once a round, however many calls wait for it.
  const changes = new Map<string, (since: number) => string[]>();
  return {
    refresh(signal) {
      changes.clear();
      return catalog.refresh(signal);
    },
    listChangedSince({ question: { server }, time }) {
      const folder = catalog.folders.get(server);
      if (folder?.kind === "observed" && !changes.has(server)) changes.set(server, folder.findChanges());
      return changes.get(server)?.(time) ?? [];
    },
    check(held) {
      const connection = catalog.connections.find(({ spec }) => spec.name === held.question.server);
      if (held.inCode && !connection?.spec.inCode) return { failure: describeInCode(held) };
      const { failure } = connection ?? {};
      const entry = findEntry(held);
      if (failure || !entry) return failure ? { failure } : { stale: "the tool is gone" };
      // It would reach only the mirror.
      if (catalog.findSandboxed(entry.server)) return { stale: "its server had no sandbox then, and has one now" };
      const isSame = !entry.withheld && fingerprint(entry) === held.fingerprint;
      return isSame ? {} : { stale: "the tool or its server has changed" };
    },
    async send(held, permit, signal) {
      const options = { catalog, run: held.run, id: toReviewId(held), signal };
      const { response, ...sent } = await send(findEntry(held) as CatalogTool, permit, options);
      return { ...sent, images: keepImages(response, catalog, held.run) };
    },
  };
}

/** Whether a review's line is of a call whose result the model had when it was drafted. */
export function wasRehearsed({ gate, server }: CallLine, setup: Pick<Setup, "files">): boolean {
  return gate.sandboxed === true || namesBuiltIn(setup, server);
}
