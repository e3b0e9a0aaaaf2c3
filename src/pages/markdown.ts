// A model's Markdown as markup. The page is made from the parser's tokens, so no text becomes a tag, and nothing loads.

import { createRequire } from "node:module";
import type MarkdownIt from "markdown-it";
import type { Token } from "markdown-it/index.js";
import { once } from "../system/data.js";
import { type Content, type Html, html } from "./html.js";

const loadParser = once(() => {
  const Parser = createRequire(import.meta.url)("markdown-it") as typeof MarkdownIt;
  return Object.assign(new Parser(), { validateLink: () => true, normalizeLink: String });
});

/** By the parser's tag. */
const CONTAINERS: Readonly<Record<string, (inner: Content, token: Token) => Content>> = {
  p: (inner, { hidden }) => (hidden ? inner : html`<p dir="auto">${inner}</p>`),
  ul: (inner) => html`<ul dir="auto">${inner}</ul>`,
  ol: (inner, token) => html`<ol dir="auto" start="${Number(token.attrGet("start") ?? 1)}">${inner}</ol>`,
  li: (inner) => html`<li>${inner}</li>`,
  blockquote: (inner) => html`<blockquote>${inner}</blockquote>`,
  table: (inner) => html`<table>${inner}</table>`,
  tr: (inner) => html`<tr>${inner}</tr>`,
  th: (inner) => html`<th dir="auto">${inner}</th>`,
  td: (inner) => html`<td dir="auto">${inner}</td>`,
  strong: (inner) => html`<strong>${inner}</strong>`,
  em: (inner) => html`<em>${inner}</em>`,
  s: (inner) => html`<s>${inner}</s>`,
  // An address can carry what the run has read, so it is shown, and cannot be clicked.
  a: (inner, token) => (token.info === "auto" ? inner : html`${inner} ${renderAddress(token.attrGet("href"))}`),
};

export function renderMarkdown(text: string): Html {
  return html`<div class="markdown">${renderTokens(loadParser().parse(text, {}))}</div>`;
}

function renderTokens(tokens: readonly Token[]): Content {
  const open: { token?: Token; parts: Content[] }[] = [{ parts: [] }];
  for (const token of tokens) {
    if (token.nesting > 0) open.push({ token, parts: [] });
    else if (token.nesting === 0) open.at(-1)?.parts.push(renderLeaf(token));
    else {
      const { token: first = token, parts = [] } = open.pop() ?? {};
      const heading = /^h\d$/.test(first.tag) && html`<h3 dir="auto">${parts}</h3>`;
      open.at(-1)?.parts.push(heading || (CONTAINERS[first.tag]?.(parts, first) ?? parts));
    }
  }
  return open.map(({ parts }) => parts);
}

function renderLeaf(token: Token): Content {
  const { type, content, children } = token;
  if (type === "inline") return renderTokens(children ?? []);
  if (type === "image") return html`[image: ${content}] ${renderAddress(token.attrGet("src"))}`;
  if (type === "code_inline") return html`<code>${content}</code>`;
  if (type === "fence" || type === "code_block") return html`<pre>${content}</pre>`;
  if (type === "hr") return html`<hr>`;
  return type === "softbreak" || type === "hardbreak" ? html`<br>` : content;
}

function renderAddress(address: string | null): Html {
  return html`<small dir="ltr">(${address})</small>`;
}
