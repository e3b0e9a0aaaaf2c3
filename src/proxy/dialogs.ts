/** How a client puts a question to its user, where that is known to limit what Holdfast can ask or conclude. */
export interface Dialog {
  /** What it shows of a message in a terminal of 80 by 24. It cuts the rest, and the user can still accept. */
  readonly rows: number;
  readonly columns: number;
  /** Set if it has no rows to spare for a heading. It names the server that asks. */
  readonly isCramped?: true;
  /** Set if its `decline` may be its own answer, and not the user's. */
  readonly declinesByItself?: true;
}

/** By the name that the client gives when it connects. */
const DIALOGS = new Map<string, Dialog>([
  ["claude-code", { rows: 4, columns: 74, isCramped: true }],
  ["codex-mcp-client", { rows: 14, columns: 76, declinesByItself: true }],
]);

export function findDialog(client: string): Dialog | undefined {
  return DIALOGS.get(client);
}
