import { NOTES } from "../config/config.js";
import type { Setup } from "../config/setup.js";
import type { Call } from "../gate/call.js";
import type { Preview } from "../notes/draft/draft.js";
import type { StackedPreview } from "../notes/draft/preview.js";
import { canonicalJson } from "../system/json.js";
import { loadNotes } from "./draft.js";
/** Shows what a turn's changes to notes would do, each after those before it, and holds an approval to what was shown. */
export class TurnPreviews {
  readonly #time = Date.now();
  #shown = new Map<Call, StackedPreview>();
  /** For an approved call: the versions of the notes that it must find. */
  readonly #expected = new Map<Call, Preview["versions"]>();

  constructor(private readonly setup: Pick<Setup, "notes" | "home">) {}

  /** Takes all the calls that may run, in their order. */
  async show(calls: readonly Call[]): Promise<void> {
    this.#shown = await this.#preview(calls);
  }

  get(call: Call): StackedPreview | undefined {
    return this.#shown.get(call);
  }

  /** Takes the calls that will run. Gives the approved ones that would then do more, or other, than was shown. */
  async findChanged(running: readonly Call[], approved: readonly Call[]): Promise<Set<Call>> {
    const now = await this.#preview(running);
    const changed = approved.filter((call) => {
      const [shown, again] = [this.#shown.get(call), now.get(call)];
      if (shown?.kind !== "planned") return false;
      if (again?.kind !== "planned" || again.edits.some((edit) => !shown.edits.includes(edit))) return true;
      this.#expected.set(call, again.preview.versions);
      return false;
    });
    return new Set(changed);
  }

  /** Whether a call that is about to run finds its notes as expected. */
  async isAsShown(call: Call): Promise<boolean> {
    const expected = this.#expected.get(call);
    if (!expected) return true;
    const now = (await this.#preview([call])).get(call);
    return now?.kind === "planned" && canonicalJson(now.preview.versions) === canonicalJson(expected);
  }

  async #preview(all: readonly Call[]): Promise<Map<Call, StackedPreview>> {
    const calls = all.filter(({ server, effect }) => server === NOTES && effect !== "read");
    const { notes, home } = this.setup;
    if (!notes || calls.length === 0) return new Map();
    const { previewCalls } = await loadNotes();
    const previews = previewCalls(
      notes,
      calls.map(({ tool, args }) => ({ tool, args, time: this.#time })),
      home,
    );
    return new Map(calls.map((call, index) => [call, previews[index] as StackedPreview]));
  }
}
