import { styleText } from "node:util";

const STYLES = [
  "bold",
  "dim",
  "italic",
  "underline",
  "strikethrough",
  "inverse",
  "red",
  "green",
  "yellow",
  "cyan",
] as const;

export type Paint = Readonly<Record<(typeof STYLES)[number], (text: string) => string>>;

/** Colours for a stream: none in a pipe, on a dumb terminal or under `NO_COLOR`. Pass them only `visible` text. */
export function createPaint({ isTTY }: { readonly isTTY?: boolean }): Paint {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const on = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : isTTY && TERM !== "dumb");
  const painters = STYLES.map((name) => [
    name,
    (text: string) => (on && text ? styleText(name, text, { validateStream: false }) : text),
  ]);
  return Object.fromEntries(painters) as Paint;
}

/** Where a view draws: with which colours, and how wide. */
export interface Layout {
  readonly paint: Paint;
  readonly columns: number;
}
