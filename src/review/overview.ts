// A review that is too large to read: what kinds of change it has, and which files are unlike the rest.

import { posix } from "node:path";
import { groupBy } from "../system/data.js";
import { pluralize } from "../system/visible.js";
import type { FileView } from "./describe.js";
import type { Edit } from "./diff-rows.js";
import { countFiles, type FileGroup, groupFiles } from "./wording.js";

/** Files whose changes are the same, or have the same form. */
interface CommonChange {
  readonly kind: FileView["kind"];
  readonly label: string;
  readonly files: readonly FileView[];
  /** The edits of all of them, or else of the first, which is then named in `example`. */
  readonly edits: readonly Edit[];
  readonly example?: string;
}

interface Standout {
  readonly file: FileView;
  readonly why: string;
}

export interface Overview {
  /** The commonest first. */
  readonly kinds: readonly CommonChange[];
  /** The most unusual first. */
  readonly standouts: readonly Standout[];
}

/** With more files than this, a review begins with an overview. */
export const MANY_FILES = 40;
/** So many of the commonest edits are shown as they are. The others are told apart by their form. */
const SAME_EDITS = 3;
/** A change is rare if no more than this share of the files has one like it, or no more than two have. */
const RARE_SHARE = 0.01;
/** A file stands out if this many times more of it changes than is usual for its kind. */
const LARGER = 5;

export function makeOverview(files: readonly FileView[]): Overview {
  const rare = Math.max(2, Math.min(files.length * RARE_SHARE, 10));
  const groups = groupFiles(files).sort((a, b) => b.files.length - a.files.length);
  const shared = groups.filter((group) => group.files.length > rare).slice(0, SAME_EDITS);
  const rest = groups.flatMap((group) => (shared.includes(group) ? [] : group));
  const forms = [...groupBy(rest, (group) => describeForm(group.files[0] as FileView))].map(([form, same]) => {
    const own = same.flatMap((group) => group.files);
    // Among edits that repeat, one that does not is as odd as one of another form.
    const repeating = same.reduce((sum, group) => sum + (group.files.length > rare ? group.files.length : 0), 0);
    const single = same.flatMap((group) => (group.files.length > rare ? [] : group.files));
    return { form, own, odd: own.length <= rare ? own : repeating > 0 && single.length <= rare ? single : [] };
  });
  const common = forms.filter(({ own }) => own.length > rare);
  const reasons = new Map<FileView, string>();
  const note = (some: readonly FileView[], why: string): void => {
    for (const file of some) if (!reasons.has(file)) reasons.set(file, why);
  };
  const noteIfFew = (test: (file: FileView) => boolean, why: string): void => {
    const found = files.filter(test);
    if (found.length <= files.length / 2) note(found, why);
  };
  noteIfFew(({ breaks }) => breaks.length > 0, "it breaks something");
  for (const { odd } of forms.toSorted((a, b) => a.own.length - b.own.length)) note(odd, "few change like this");
  noteIfFew(({ lost }) => lost.length > 0, "it loses text");
  for (const { own } of common) note(findLarge(own), "far more of it changes");
  const kinds = [
    ...shared.map(toCommonChange),
    ...common.map(({ form, own }): CommonChange => {
      const { kind, name, listEdits } = own[0] as FileView;
      const edits = kind === "delete" ? [] : listEdits();
      return { kind, label: `${countFiles(own)}: ${form}`, files: own, edits, example: name };
    }),
  ];
  return {
    kinds: kinds.sort((a, b) => b.files.length - a.files.length),
    standouts: [...reasons].map(([file, why]) => ({ file, why })),
  };
}

function toCommonChange({ kind, label, from, remark, files, edits = [] }: FileGroup): CommonChange {
  return { kind, label: from ? `${remark} from ${from} to ${label}` : label, files, edits };
}

/** "1 line changed", "2 lines removed, 1 line added" */
function describeForm(file: FileView): string {
  const { kind, hunks, follows } = file;
  if (follows) return "links follow";
  if (kind !== "edit") return { add: "new", delete: "deleted", move: "moved", restore: "restored" }[kind];
  const [removed = 0, added = 0] = (["removed", "added"] as const).map((side) =>
    hunks.reduce((sum, hunk) => sum + hunk[side].length, 0),
  );
  const roughly = (count: number): string => (count > 3 ? "several lines" : pluralize(count, "line"));
  if (removed === added) return `${roughly(added)} changed`;
  return [removed > 0 && `${roughly(removed)} removed`, added > 0 && `${roughly(added)} added`]
    .filter(Boolean)
    .join(", ");
}

function findLarge(files: readonly FileView[]): FileView[] {
  const measure = ({ hunks }: FileView): number =>
    hunks.reduce((sum, { removed, added }) => sum + removed.join("").length + added.join("").length, 0);
  const sizes = files.map((file) => ({ file, size: measure(file) })).sort((a, b) => b.size - a.size);
  const usual = sizes[sizes.length >> 1]?.size ?? 0;
  return sizes.flatMap(({ file, size }) => (usual > 0 && size > LARGER * usual ? file : []));
}

/** The files that have this name; else those whose names hold it. With `inText`, also those whose changed lines do. */
export function findFiles<File extends { readonly view: FileView }>(
  files: readonly File[],
  sought: string,
  inText = false,
): File[] {
  const fold = (text: string): string => text.normalize().toLowerCase();
  const needle = fold(sought);
  const listNames = ({ view: { name, from } }: File): string[] => [name, from ?? name, posix.basename(name)].map(fold);
  const named = files.filter((file) => listNames(file).some((name) => name === needle || name === `${needle}.md`));
  const whole = named.filter(({ view }) => [needle, `${needle}.md`].includes(fold(view.name)));
  if (named.length > 0 && !inText) return whole.length > 0 ? whole : named;
  const holds = ({ view }: File): boolean =>
    view.hunks.some(({ removed, added }) => fold([...removed, ...added].join("")).includes(needle));
  return files.filter((file) => listNames(file).some((name) => name.includes(needle)) || (inText && holds(file)));
}
