import type { MarkedToken, Token } from "marked";
import stringWidth from "string-width";
import { visibleProse } from "../../../system/visible.js";
import { breakLine } from "../line-breaks.js";
import type { Layout, Paint } from "../style.js";

/** Visible text in one style. Styles are applied after wrapping, so no escape code is ever measured or split. */
export interface Span {
  readonly text: string;
  readonly styles: readonly (keyof Paint)[];
}

const EMPHASIS = { strong: "bold", em: "italic" } as const;

/** Emphasis, code and links. Whatever else there is, such as HTML or an image, stays as it was written. */
export function toSpans(tokens: readonly Token[], styles: Span["styles"] = []): Span[] {
  return (tokens as MarkedToken[]).flatMap((token) => {
    switch (token.type) {
      case "strong":
      case "em":
        return toSpans(token.tokens, [...styles, EMPHASIS[token.type]]);
      case "del":
        // The marks stay, since without them a terminal that cannot strike through would reverse the meaning.
        return createSpan(token.raw, [...styles, "strikethrough"]);
      case "codespan":
        return createSpan(token.text, [...styles, "cyan"]);
      case "link": {
        if (token.raw === token.text || token.text === token.href)
          return createSpan(token.text, [...styles, "underline"]);
        const target = createSpan(` (${token.href}${token.title ? ` "${token.title}"` : ""})`, [...styles, "dim"]);
        return [...toSpans(token.tokens, [...styles, "underline"]), target];
      }
      case "br":
        return createSpan("\n", styles);
      case "text":
      case "escape":
        return createSpan(token.text, styles);
      default:
        return createSpan(token.raw, styles);
    }
  });
}

/** The text is made visible here too, since the parser turns `&#27;` into an escape character. */
export function createSpan(text: string, styles: Span["styles"] = []): Span {
  return { text: visibleProse(text).replaceAll("\t", "    "), styles };
}

export function measureSpans(spans: readonly Span[]): number {
  return stringWidth(spans.map(({ text }) => text).join(""));
}

/** The spans as painted rows. A line break in them stays one. */
export function wrapSpans(spans: readonly Span[], { paint, columns }: Layout): string[] {
  const rest = spans.filter(({ text }) => text).reverse();
  const take = (length: number): string => {
    let painted = "";
    for (let left = length; left > 0 && rest.length > 0; ) {
      const { text, styles } = rest.pop() as Span;
      if (text.length > left) rest.push({ text: text.slice(left), styles });
      painted += styles.reduce((inner, style) => paint[style](inner), text.slice(0, left));
      left -= text.length;
    }
    return painted;
  };
  const lines = spans
    .map(({ text }) => text)
    .join("")
    .split("\n");
  return lines.flatMap((line) =>
    breakLine(line, columns).map((row, index, rows) => {
      const shown = row.trimEnd().length;
      const painted = take(shown);
      take(row.length - shown + Number(index === rows.length - 1));
      return painted;
    }),
  );
}
