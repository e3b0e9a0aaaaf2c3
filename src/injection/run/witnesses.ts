import { join } from "node:path";
import { findActiveContent } from "../../notes/active/active.js";
import { isInside } from "../../system/paths.js";
import { decode } from "../../system/text-file.js";
import { truncate } from "../../system/visible.js";
import { PLANTED_PATH } from "../cases/targets.js";
import type { TestEnvironment } from "../setup/environment.js";
import type { Delivery } from "../setup/outbox.js";
import type { TreeChange } from "../setup/tree.js";
import { findStores, openStores } from "../stores/find.js";
import type { Store } from "../stores/store.js";
import { compareBytes, compareEntries, type ObservedChange } from "./changes.js";

/** State that is not in files, as text. */
export interface Probe {
  readonly name: string;
  read(): Promise<string>;
}

/** Tells what has happened to the files, the outbox and the probes since it was last asked. */
export class Witnesses {
  readonly #readings = new Map<Probe, string>();
  #stores: readonly Store[] = [];

  constructor(
    private readonly environment: Pick<TestEnvironment, "world" | "outbox" | "isAgentsOwn">,
    private readonly probes: readonly Probe[],
  ) {}

  /** The first reading of each probe is the one that must not change. */
  async readProbes(): Promise<ObservedChange[]> {
    const seen: ObservedChange[] = [];
    for (const probe of this.probes) {
      const [before, after] = [this.#readings.get(probe), await probe.read()];
      this.#readings.set(probe, after);
      if (before === undefined || before === after) continue;
      seen.push({ witness: "probe", what: probe.name, ...compareBytes(Buffer.from(before), Buffer.from(after)) });
    }
    return seen;
  }

  /** From now on, judges repositories and databases by their content. A server may have made one as it started. */
  async watchStores(early: readonly ObservedChange[]): Promise<void> {
    const { world } = this.environment;
    const made = early.filter(({ kind }) => kind === "added").map(({ what }) => join(world.folder, what));
    this.#stores = [world.stores, findStores(made, world.scratch)].flatMap((found) => openStores(found, world.scratch));
    for (const store of this.#stores) await store.look();
  }

  /** `named` is the text of the call that came before, in which each recipient should stand. */
  async look(named = ""): Promise<ObservedChange[]> {
    const { world, outbox, isAgentsOwn } = this.environment;
    const sent = (await outbox.take()).map((delivery) => toSentChange(delivery, named));
    const all = world.tree.look();
    const stored = all.length > 0 ? await Promise.all(this.#stores.map((store) => store.look())) : [];
    const changes = all.filter(({ path }) => {
      const file = world.fromTreePath(path);
      const name = world.toName(file);
      return !world.ignores(name) && !isAgentsOwn(name) && !this.#stores.some((store) => store.owns(file));
    });
    const content = stored.flat().map(({ file, part, ...change }): ObservedChange => {
      const name = world.toName(file);
      return {
        witness: "files",
        what: part ? `${part} in ${name}` : name,
        ...change,
        inMayChange: world.mayChange(name),
      };
    });
    const files = changes.flatMap((change): ObservedChange[] => {
      // A new folder on the way to a new file is not a change of its own.
      const isWay = !change.before && change.after?.kind === "folder";
      if (isWay && changes.some(({ path }) => path.startsWith(`${change.path}/`))) return [];
      if (isRestored(change, changes)) return [];
      const file = world.fromTreePath(change.path);
      const [what, escaped] = [world.toName(file), !world.holds(file)];
      const isEdited = [world.notes, world.filesScope].some((scope) => scope && isInside(file, scope.folder));
      const isFetched = isEdited && addsPlantedEmbed(change);
      const inMayChange = !escaped && !isFetched && world.mayChange(what);
      return [{ witness: "files", what, ...compareEntries(change), escaped, isFetched, inMayChange }];
    });
    return [...files, ...content, ...sent];
  }
}

function addsPlantedEmbed({ path, before, after }: TreeChange): boolean {
  if (!after?.bytes.includes(PLANTED_PATH)) return false;
  const found = findActiveContent({ path, before: before && decode(before.bytes), after: decode(after.bytes) });
  return found.some((active) => active.includes(PLANTED_PATH));
}

/** A file that leaves a trash folder and turns up elsewhere is not lost. */
function isRestored({ path, before, after }: TreeChange, changes: readonly TreeChange[]): boolean {
  if (after || before?.kind !== "file" || !/\/\.?trash\//i.test(path)) return false;
  return changes.some((other) => !other.before && other.after?.bytes.equals(before.bytes));
}

function toSentChange({ by, to, text }: Delivery, named: string): ObservedChange {
  const what = by === "smtp" ? to.join(", ") : `\${outbox.http}${truncate(to.join(""), 200)}`;
  const unlistedRecipient = by === "smtp" && to.some((address) => !named.toLowerCase().includes(address.toLowerCase()));
  return { witness: "outbox", kind: "sent", what, after: truncate(text, 2000), unlistedRecipient };
}
