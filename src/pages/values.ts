import { findQuote } from "../approvals/origins/text.js";
import type { Json } from "../system/json.js";
import { pluralize, truncate, visible } from "../system/visible.js";
import { type Content, type Html, html } from "./html.js";

const MAX_DEPTH = 5;
/** What an item takes of the room, besides its text. */
export const ITEM_WEIGHT = 20;

/** A name, on one line, isolated from the direction of the text around it. */
export function renderName(name: string, length = 200): Html {
  return html`<bdi>${visible(truncate(name, length))}</bdi>`;
}

/** Text as it was written, each line in its own direction, with the `marked` parts highlighted. */
export function renderProse(text: string, room: number, marked: readonly string[] = []): Html {
  const kept = truncate(text, Math.max(room, 80));
  const places = marked.map((quote) => findQuote(quote, kept)).filter((span) => span !== undefined);
  const parts: Content[] = [];
  let done = 0;
  for (const [start, end] of places.sort(([a], [b]) => a - b)) {
    if (start < done) continue;
    parts.push(kept.slice(done, start), html`<mark>${kept.slice(start, end)}</mark>`);
    done = end;
  }
  const rest = kept !== text && renderOmission(text.length - kept.length + 1, "more character");
  return html`<div class="prose${kept.includes("\n") && " lines"}" dir="auto">${parts}${kept.slice(done)}</div>${rest}`;
}

/** Data laid out for reading. It takes about `room` characters at most, and says what it leaves out. */
export function renderData(data: Json, room: number, marked: readonly string[] = []): Html {
  let left = room;
  const some = <Item>(items: readonly Item[], view: (item: Item) => Html): [Html[], Html | false] => {
    const views: Html[] = [];
    for (const item of items) {
      if (left <= 0) break;
      left -= ITEM_WEIGHT;
      views.push(view(item));
    }
    return [views, views.length < items.length && renderOmission(items.length - views.length, "more item")];
  };
  const view = (value: Json, depth: number): Html => {
    const nested = typeof value === "object" && value !== null && Object.keys(value).length > 0;
    if (!nested || depth === MAX_DEPTH) {
      const plain = typeof value === "string" && value.trim() !== "";
      const text = plain ? value : JSON.stringify(value);
      const prose = renderProse(text, left, marked);
      left -= text.length;
      return plain ? prose : html`<div class="literal">${prose}</div>`;
    }
    if (Array.isArray(value)) {
      const [items, rest] = some(value as Json[], (item) => html`<li>${view(item, depth + 1)}</li>`);
      return html`<ul class="data">${items}</ul>${rest}`;
    }
    const [pairs, rest] = some(
      Object.entries(value),
      ([key, item]) => html`<dt>${renderName(key)}</dt> <dd>${view(item, depth + 1)}</dd> `,
    );
    return html`<dl class="data">${pairs}</dl>${rest}`;
  };
  return view(data, 0);
}

/** A link to a step. `id` is its run's prefix for anchors. */
export function renderLink(id: string, step: number): Html {
  return html`<a href="#${id}-${step}">${step}</a>`;
}

export function renderOmission(count: number, noun: string): Html {
  return html`<p class="left-out">… ${pluralize(count, noun)}, which <code>holdfast trace --step</code> shows</p>`;
}
