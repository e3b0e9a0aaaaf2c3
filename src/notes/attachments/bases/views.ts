// What each view of a base lists, as text.

import { attempt } from "../../../system/error.js";
import { isObject } from "../../../system/json.js";
import { listed, pluralize, quoted } from "../../../system/visible.js";
import { parseYaml } from "../../markdown/front-matter.js";
import type { Inventory } from "../../search/inventory.js";
import { all, any, evaluate, not, type Truth } from "./evaluate.js";
import { parseExpression } from "./expression.js";
import { Row } from "./row.js";

/** It adds to `open` each statement that it cannot decide. */
type Filter = (row: Row, open: Set<string>) => Truth;

const MAX_UNDECIDED_NAMES = 10;
/** Of statements times files, in one call. It takes about two seconds. */
const MAX_WORK = 2_000_000;

export function describeViews(inventory: Inventory, definition: string): string {
  const base = readDefinition(definition);
  if (!base) return "What this base lists cannot be worked out, because its YAML is not valid.";
  const work = { left: MAX_WORK };
  const names = [...inventory.newestFirst.map(({ name }) => name), ...inventory.attachments].sort();
  const common = compile(base.filters, work);
  const candidates = names.flatMap((name) => {
    const [row, open] = [new Row(inventory, name), new Set<string>()];
    const truth = common(row, open);
    return truth === false ? [] : { row, truth, open: truth ? [] : [...open] };
  });
  const views = Array.isArray(base.views) && base.views.length > 0 ? base.views.filter(isObject) : [{}];
  const listers = new Map<string, string>();
  const described = views.map((view, index) => {
    const filter = compile(view.filters, work);
    const [sure, undecided, open] = [[] as string[], [] as string[], new Set<string>()];
    for (const { row, ...outer } of candidates) {
      const own = new Set(outer.open);
      const truth = all([outer.truth, filter(row, own)]);
      if (truth) sure.push(row.name);
      else if (truth === undefined) undecided.push(row.name);
      for (const statement of truth === undefined ? own : []) open.add(statement);
    }
    const title = `View ${typeof view.name === "string" ? quoted(view.name) : index + 1}`;
    const list = sure.map((name) => `\n- ${name}`).join("");
    const twin = list && listers.get(list);
    if (!twin) listers.set(list, title);
    const files = `${pluralize(sure.length, "file")}${twin ? `, the same as in ${twin}.` : list ? `, by name:${list}` : "."}`;
    const head = undecided.length === 0 ? `${title} has ${files}` : `${title} cannot be worked out in full.`;
    return [
      head,
      undecided.length > 0 && describeUndecided(undecided, [...open]),
      undecided.length > 0 && sure.length > 0 && `It has for certain ${files}`,
      Number(view.limit) < sure.length + undecided.length &&
        `It shows only the first ${Number(view.limit)}, in its own order, which is not worked out here.`,
      view.groupOrder !== undefined && "It shows only the groups in its groupOrder, which is not applied here.",
    ]
      .filter(Boolean)
      .join("\n");
  });
  return described.join("\n\n");
}

function describeUndecided(names: readonly string[], statements: readonly string[]): string {
  const which = names.length <= MAX_UNDECIDED_NAMES ? ` (${listed(names)})` : "";
  const why = statements.some((statement) => /\bthis\b/.test(statement))
    ? " `this` is the note that embeds the base."
    : "";
  return `Holdfast cannot evaluate ${listed(statements.map(quoted), 3)} for ${pluralize(names.length, "file")}${which}.${why}`;
}

function readDefinition(source: string): Record<string, unknown> | undefined {
  const document = attempt(() => parseYaml(source));
  // A statement that starts with `!` and has no quotes is a tag to YAML, which only warns.
  const base: unknown = document?.warnings.length === 0 ? attempt(() => document.toJS() ?? {}) : undefined;
  return isObject(base) ? base : undefined;
}

function compile(filter: unknown, work: { left: number }, depth = 0): Filter {
  if (filter === undefined || filter === "") return () => true;
  const [[join, items] = [], ...others] = isObject(filter) ? Object.entries(filter) : [];
  // An alias can make a filter hold itself.
  const isGroup = /^(?:and|or|not)$/.test(join ?? "") && others.length === 0 && depth < 20 && work.left-- > 0;
  if (isGroup && Array.isArray(items) && (items.length > 0 || join !== "or")) {
    const parts = items.map((item) => compile(item, work, depth + 1));
    return (row, open) => {
      const truths = parts.map((part) => part(row, open));
      return join === "and" ? all(truths) : join === "or" ? any(truths) : not(any(truths));
    };
  }
  const expression = typeof filter === "string" ? parseExpression(filter) : undefined;
  return (row, open) => {
    const truth = expression && work.left-- > 0 ? evaluate(expression, row) : undefined;
    if (truth === undefined) open.add(typeof filter === "string" ? filter : "a filter of an unknown form");
    return truth;
  };
}
