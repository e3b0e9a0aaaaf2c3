// What the review page sends. Its fields are named by the items' digests, so an answer can only be for what it showed.

import { type Correction, encodeLike, findCorrected } from "../../review/corrections.js";
import type { Item } from "../../review/items.js";
import { listReminders, toBlocker } from "../../review/reminders.js";
import type { ItemAnswer, Review } from "../../review/reviewer.js";
import { groupBy } from "../../system/data.js";
import { decode } from "../../system/text-file.js";

const CHOICES = ["accept", "reject", "comment"] as const;

export function readAnswers(form: URLSearchParams, { items, blockers, encoding }: Review): Map<string, ItemAnswer> {
  const fields = groupBy(form, ([name]) => name);
  const read = (name: string): string[] => fields.get(name)?.map(([, value]) => value) ?? [];
  const answers = items.flatMap((item) => {
    const comment = read(`comment-${item.digest}`)[0]?.trim() || undefined;
    const picked = CHOICES.find((choice) => choice === read(item.digest)[0]);
    const corrections = readCorrections(item, read, encoding);
    const choice = picked === "comment" || !picked ? comment && "comment" : picked;
    return choice || corrections.size > 0 ? ({ item, choice: choice || "skip", comment, corrections } as const) : [];
  });
  // The user has answered with the whole page before them. Only text that would be in no file is asked about once more.
  const refused = answers.flatMap(({ item, choice }) =>
    choice === "reject" || choice === "comment" ? toBlocker(item, choice) : [],
  );
  const known = [...blockers, ...refused];
  return new Map(
    answers.map(({ item, ...answer }) => {
      const told =
        answer.choice === "accept" ? listReminders(item, known).flatMap(({ id, lines }) => (lines ? [] : id)) : [];
      return [item.digest, { ...answer, told }];
    }),
  );
}

/** To leave a file out counts most, then its new text, then the edits that are left out. */
function readCorrections(
  { digest, changes = [], conflict }: Item,
  read: (name: string) => string[],
  encoding: string | undefined,
): Map<number, Correction> {
  const left = groupBy(read(`leave-${digest}`), (value) => Number.parseInt(value, 10));
  return new Map(
    changes.flatMap(({ proposed }, index): [number, Correction][] => {
      const own = left.get(index) ?? [];
      if (own.includes(String(index))) return [[index, { leave: "all" }]];
      const [text] = read(`text-${digest}-${index}`);
      if (text === undefined || !proposed)
        return own.length > 0 ? [[index, { leave: own.map((value) => Number(value.split(".")[1])) }]] : [];
      // A text field turns every line ending into one kind.
      const normalize = (lines: string): string => lines.replace(/\r\n?/g, "\n");
      const isSame = normalize(text) === normalize(decode(proposed, encoding));
      return isSame && !conflict
        ? []
        : [[index, { content: isSame ? proposed : encodeLike(text, proposed, encoding) }]];
    }),
  );
}

/** The text for the field that `DIGEST-INDEX` names, without the edits that are `left` out. */
export function readProposed(review: Review, field: string, left: readonly number[]): string | undefined {
  const [digest = "", place] = field.split("-");
  const index = Number(place);
  const find = (items: readonly Item[]): Item | undefined => items.find((item) => item.digest === digest);
  const file = find(review.items)?.changes?.[index];
  if (!file?.proposed) return undefined;
  const picked = left.length > 0 && find(review.correct(new Map([[digest, new Map([[index, { leave: left }]])]])));
  const now = picked ? findCorrected(picked, file) : undefined;
  return decode(now?.proposed ?? file.proposed, review.encoding);
}
