/** The tokens of one turn, as the provider reports them. */
export interface Usage {
  /** All input tokens, the cached ones included. */
  readonly input: number;
  readonly output: number;
  readonly cached?: number;
}

const LINE_START = '{"step":';

/** Whether a line that is no JSON may be what a crash left of a step. After a power cut, the lost part can be zeros. */
export function looksCut(line: string): boolean {
  return LINE_START.startsWith(line.slice(0, LINE_START.length).split("\0")[0] ?? "");
}
