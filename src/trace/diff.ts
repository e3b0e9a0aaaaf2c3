/** A file's names before and after. One is empty if it was added or deleted. */
export interface DiffFile {
  readonly kind: "file";
  readonly from: string;
  readonly to: string;
}

type DiffRow = DiffFile | { readonly kind: "added" | "removed" | "same" | "hunk"; readonly text: string };

/** The rows of a unified diff, for the views of a run's changes. */
export function parseDiff(diff: string): DiffRow[] {
  const lines = diff.replace(/\n$/, "").split("\n");
  const toName = (line = ""): string => line.slice(4).replace(/^[ab]\/|^\/dev\/null$/, "");
  const rows: DiffRow[] = [];
  // Inside a hunk, "--- a" is a removed line and not a file's name.
  let due = 0;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (hunk) {
      due = Number(hunk[1] ?? 1) + Number(hunk[3] ?? 1);
      if (Number(hunk[2]) > 1) rows.push({ kind: "hunk", text: `from line ${hunk[2]}` });
    } else if (due <= 0 && line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      rows.push({ kind: "file", from: toName(line), to: toName(lines[++at]) });
    } else {
      const sign = line.charAt(0);
      const kind = sign === "+" ? "added" : sign === "-" ? "removed" : sign === " " ? "same" : "hunk";
      due -= kind === "same" ? 2 : kind === "hunk" ? 0 : 1;
      rows.push({ kind, text: kind === "hunk" ? line : line.slice(1) });
    }
  }
  return rows;
}
