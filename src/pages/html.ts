import { visibleProse } from "../system/visible.js";

/** Markup. Only `html` makes it, so a string can never pass for it. */
class Html {
  readonly #markup: string;

  constructor(markup: string) {
    this.#markup = markup;
  }

  toString(): string {
    return this.#markup;
  }
}

export type { Html };

export type Content = Html | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Readonly<Record<string, string>> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "'": "&#39;",
};
const MAY_CHANGE = /[^ -~\n]|[&<>"']/;
// Right-to-left prose needs its direction marks, and unlike the overrides they cannot turn letters around.
const UP_TO_MARK = /[^\u200e\u200f\u061c]+/g;

/**
 * A template in which every value is text, with its hidden characters spelt out, unless `html` made it.
 * Lists are joined; false, null and undefined are left out. Put values between tags or in quoted attributes,
 * and never at the start of an address.
 */
export function html(parts: TemplateStringsArray, ...values: readonly Content[]): Html {
  let markup = parts[0] ?? "";
  for (let index = 0; index < values.length; index++) markup += renderContent(values[index]) + parts[index + 1];
  return new Html(markup);
}

function renderContent(value: Content): string {
  if (value instanceof Html) return value.toString();
  if (Array.isArray(value)) return value.map(renderContent).join("");
  if (value === false || value === null || value === undefined) return "";
  const text = String(value);
  if (!MAY_CHANGE.test(text)) return text;
  return text.replace(UP_TO_MARK, visibleProse).replace(/[&<>"']/g, (character) => ENTITIES[character] ?? "");
}
