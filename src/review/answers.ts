// What the user has said in one review, and for how long that holds.

import { basename, join } from "node:path";
import { sha256 } from "../system/data.js";
import { writePrivately } from "../system/durable.js";
import { userFolder } from "../system/home.js";
import type { HeldCall } from "./held.js";
import type { AllCorrections, Item } from "./items.js";
import { addsUnseenActive, type Blocker, breaksUnseen, dropsMovedText, listReminders } from "./reminders.js";
import type { ItemAnswer } from "./reviewer.js";

/** A yes, or a rule's, with what the user knew then. */
interface Consent {
  readonly shown: Item;
  readonly told: ReadonlySet<string>;
  readonly isByRule: boolean;
}

interface Written {
  readonly held: HeldCall;
  readonly name: string;
  readonly content: Buffer;
}

type Kept = Omit<Written, "content"> & { readonly path: string };

export class Answers {
  /** Replaced at each change, so that what was worked out from it can be kept. */
  corrections: AllCorrections = new Map();
  /** By the item's digest. */
  readonly #consents = new Map<string, Consent>();
  readonly #written = new Map<string, Written[]>();
  /** The digest under which each call was last shown. */
  readonly #shown = new Map<HeldCall, string>();

  constructor(private readonly home: string | undefined) {}

  /** Takes in one round. An item with no answer runs by a rule. */
  record(round: readonly { item: Item; answer?: ItemAnswer }[]): void {
    const corrections = new Map(this.corrections);
    for (const { item, answer } of round) {
      const { digest, calls, changes = [] } = item;
      for (const call of calls) this.#shown.set(call, digest);
      if (!answer || answer.choice === "accept")
        this.#consents.set(digest, { shown: answer?.shown ?? item, told: new Set(answer?.told), isByRule: !answer });
      if (answer?.choice === "reject") this.#written.delete(digest);
      if (!answer?.corrections?.size || item.leftOut || answer.choice === "reject") continue;
      if (answer.choice === "accept") corrections.set(digest, answer.corrections);
      const written = [...answer.corrections].flatMap(([index, correction]) =>
        "content" in correction ? { held: calls[0], name: changes[index]?.name ?? "", ...correction } : [],
      );
      this.#written.set(digest, written);
    }
    if (corrections.size > this.corrections.size) this.corrections = corrections;
  }

  /** Whether the user has said yes to the item as it is, and knew all that bears on it. */
  accepts(item: Item, blockers: readonly Blocker[]): boolean {
    const consent = this.#consents.get(item.digest);
    if (!consent || consent.isByRule || item.conflict || addsUnseenActive(item, consent.shown)) return false;
    return !hasLapsed(item, consent, blockers);
  }

  /** The item, with what has become of it since it was shown. */
  mark<Own extends Item>(item: Own, blockers: readonly Blocker[]): Own {
    const consent = this.#consents.get(item.digest);
    // One with new active content gets the question for that.
    const isAskedAgain = consent && !addsUnseenActive(item, consent.shown) && hasLapsed(item, consent, blockers);
    const hasChanged = item.calls.some((call) => (this.#shown.get(call) ?? item.digest) !== item.digest);
    const lapsed = hasChanged ? [...this.#written].filter(([digest]) => digest !== item.digest) : [];
    const kept = lapsed.flatMap(([, written]) => written.filter(({ held }) => item.calls.includes(held)));
    return { ...item, hasChanged, isAskedAgain, kept: kept.map((one) => this.#keep(one)) };
  }

  markApplied({ digest }: Item): void {
    this.#written.delete(digest);
  }

  /** Saves each text that the user wrote, and that was neither applied nor rejected. */
  keepWritten(): Kept[] {
    return [...this.#written.values()].flat().map((one) => this.#keep(one));
  }

  #keep({ held, name, content }: Written): Kept {
    const path = join(userFolder("state", this.home), "unapplied", sha256(content).slice(0, 8), basename(name));
    writePrivately(path, content);
    return { held, name, path };
  }
}

function hasLapsed(item: Item, { shown, told }: Consent, blockers: readonly Blocker[]): boolean {
  if (dropsMovedText(item, shown, told) || breaksUnseen(item, shown)) return true;
  return listReminders(item, blockers).some(({ id }) => !told.has(id));
}
