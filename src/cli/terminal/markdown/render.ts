import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { attempt } from "../../../system/error.js";
import { visibleProse } from "../../../system/visible.js";
import type { Layout } from "../style.js";
import { createSpan, toSpans, wrapSpans } from "./inline.js";
import { renderTable } from "./table.js";

/** A longer block is only wrapped, since the parser's time grows fast on hostile text. */
const MAX_PARSED = 10_000;
/** Nesting that leaves less room than this is shown as it was written. */
const MIN_COLUMNS = 16;

/** Markdown as rows of a terminal. Every word and every link target is shown, and nothing is fetched. */
export function renderMarkdown(markdown: string, layout: Layout): string[] {
  const text = visibleProse(markdown);
  // Deep nesting can overflow the parser's stack.
  const rows = text.length <= MAX_PARSED ? attempt(() => renderBlocks(Lexer.lex(text), layout)) : undefined;
  return rows ?? renderAsWritten(text, layout);
}

/** A blank row stands between blocks where the text has a blank line. */
function renderBlocks(tokens: readonly Token[], layout: Layout): string[] {
  const blocks = (tokens as MarkedToken[]).flatMap((token, index) => {
    if (token.type === "space") return [];
    const previous = tokens[index - 1];
    const isApart = previous !== undefined && (previous.type === "space" || previous.raw.endsWith("\n\n"));
    return [...(isApart ? [""] : []), ...renderBlock(token, layout)];
  });
  return blocks[0] === "" ? blocks.slice(1) : blocks;
}

function renderBlock(token: MarkedToken, layout: Layout): string[] {
  const { paint, columns } = layout;
  if (columns < MIN_COLUMNS) return renderAsWritten(token.raw, layout);
  const inner = { paint, columns: columns - 2 };
  switch (token.type) {
    case "heading":
      return wrapSpans(toSpans(token.tokens, token.depth > 2 ? ["bold"] : ["bold", "underline"]), layout);
    case "paragraph":
    case "text":
      return wrapSpans(toSpans(token.tokens ?? [token]), layout);
    case "list":
      return token.items.flatMap((item) => renderListItem(item, layout));
    case "table":
      return renderTable(token, layout);
    case "blockquote":
      return renderBlocks(token.tokens, inner).map((row) => `${paint.dim("│")} ${row}`.trimEnd());
    case "code": {
      const label = token.lang ? wrapSpans([createSpan(token.lang, ["dim"])], inner) : [];
      return [...label, ...wrapSpans([createSpan(token.text, ["cyan"])], inner)].map((row) => row && `  ${row}`);
    }
    case "hr":
      return [paint.dim("─".repeat(Math.min(columns, 40)))];
    default:
      return renderAsWritten(token.raw, layout);
  }
}

/** An item keeps the number that it was written with, so it looks the same whether or not its list is whole. */
function renderListItem({ raw, tokens }: Tokens.ListItem, { paint, columns }: Layout): string[] {
  // In a tight list a task's box is a block of its own. In a loose one it is part of the text.
  const box = tokens[0]?.type === "checkbox" ? tokens[0].raw : "";
  const marker = `${/^\s*(\d+[.)])/.exec(raw)?.[1] ?? "•"} ${box}`;
  const rows = renderBlocks(tokens.slice(box ? 1 : 0), { paint, columns: columns - marker.length });
  const [first = "", ...rest] = rows;
  return [(marker + first).trimEnd(), ...rest.map((row) => row && " ".repeat(marker.length) + row)];
}

function renderAsWritten(text: string, layout: Layout): string[] {
  return wrapSpans([createSpan(text.trimEnd())], layout);
}
