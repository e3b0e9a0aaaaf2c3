import { type HeldCall, toReviewId } from "../review/held.js";
import type { Servers } from "../review/review.js";
import type { Catalog } from "./catalog.js";
import { type CatalogTool, fingerprint } from "./entry.js";
import { send } from "./send.js";

/** The catalog as a review needs it. A held call is made only to the very tool that it was held for. */
export function serveHeldCalls(catalog: Catalog): Servers {
  const findEntry = ({ question }: HeldCall): CatalogTool | undefined =>
    catalog.entries.find(({ server, tool }) => server === question.server && tool === question.tool);
  return {
    refresh: (signal) => catalog.refresh(signal),
    check(held) {
      const { failure } = catalog.connections.find(({ spec }) => spec.name === held.question.server) ?? {};
      const entry = findEntry(held);
      if (failure || !entry) return failure ? { failure } : { stale: "the tool is gone" };
      const isSame = !entry.withheld && fingerprint(entry) === held.fingerprint;
      return isSame ? {} : { stale: "the tool or its server has changed" };
    },
    async send(held, permit, signal) {
      const options = { catalog, run: held.run, id: toReviewId(held), signal };
      const { response: _, ...sent } = await send(findEntry(held) as CatalogTool, permit, options);
      return sent;
    },
  };
}
