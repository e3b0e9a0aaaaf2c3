const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  inverse: [7, 27],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Paint = Readonly<Record<keyof typeof CODES, (text: string) => string>>;

/** Colours for a stream: none in a pipe, on a dumb terminal or under `NO_COLOR`. Pass them only `visible` text. */
export function createPaint({ isTTY }: { readonly isTTY?: boolean }): Paint {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const on = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : isTTY && TERM !== "dumb");
  const painters = Object.entries(CODES).map(([name, [open, close]]) => [
    name,
    (text: string) => (on && text ? `\x1b[${open}m${text}\x1b[${close}m` : text),
  ]);
  return Object.fromEntries(painters) as Paint;
}

/** Where a view draws: with which colours, and how wide. */
export interface Layout {
  readonly paint: Paint;
  readonly columns: number;
}
