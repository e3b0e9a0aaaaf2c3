import { digest } from "../../system/json.js";
import type { NotesScope } from "../../system/notes.js";
import { listActiveInCall } from "../changes/active.js";
import { hashVersion } from "../files/change.js";
import { formatDiff } from "../files/diff.js";
import { type NoteCall, NotesDraft, type Preview } from "./draft.js";

export type StackedPreview =
  | {
      readonly kind: "planned";
      readonly preview: Preview;
      /** A hash for each file: which note on the disk it is, and the lines that change in it. */
      readonly edits: readonly string[];
    }
  | { readonly kind: "refused"; readonly error: string };

/** Tells what each call would do after those before it, and changes nothing. */
export function previewCalls(scope: NotesScope, calls: readonly NoteCall[], home?: string): StackedPreview[] {
  const draft = new NotesDraft(scope, home);
  return calls.map((call) => {
    const planned = draft.plan(call, true);
    if (planned.kind === "refused") return planned;
    const edits = draft.add(planned).map(({ origin }, index) => {
      const lines = formatDiff(planned.plan.files.slice(index, index + 1), scope.encoding).match(/^[-+][^\n]*/gm);
      return digest([origin?.name, origin && hashVersion(origin.bytes), lines]);
    });
    return { kind: "planned", preview: planned.preview, edits };
  });
}

/** What the gate must know of a call's change. */
export interface Footprint {
  readonly names: readonly string[];
  /** What an editor would newly fetch or run. */
  readonly active: readonly string[];
}

/** What each call would change after those before it. Nothing for a call that would fail. */
export function listFootprints(scope: NotesScope, calls: readonly NoteCall[], home?: string): Footprint[] {
  const draft = new NotesDraft(scope, home);
  return calls.map((call) => {
    const planned = draft.plan(call, true);
    if (planned.kind === "refused") return { names: [], active: [] };
    draft.add(planned);
    const active = listActiveInCall(planned.plan.files, scope.encoding);
    return { names: Object.keys(planned.preview.versions), active };
  });
}
