// The held calls, listed with nothing decided: as JSON, or where there is no terminal.
import { formatTool } from "../../gate/syntax.js";
import { findRoot, type HeldFile, toReviewId } from "../../review/held.js";
import { Items } from "../../review/items.js";
import { listSections } from "../../review/sections.js";
import { summarizeItems } from "../../review/wording.js";
import { realPath, tryStat } from "../../system/paths.js";
import { pluralize, visible } from "../../system/visible.js";
import { openHeldWorkspaces } from "../../workspaces.js";
import { print, printReport } from "../terminal/output.js";
import { createPaint } from "../terminal/style.js";
import { shortPath } from "../terminal/text.js";
import { sectionLines } from "./view.js";

export function formatHeading(files: readonly HeldFile[]): string {
  const { run, config, notes, files: scope } = (files[0] as HeldFile).held;
  const others = new Set(
    files.flatMap(({ held: { root } }) => (root && root !== (scope && realPath(scope.folder)) ? root : [])),
  );
  const bound = [
    notes && `notes ${shortPath(notes.folder)}`,
    scope && `files ${shortPath(scope.folder)}`,
    ...[...others].map((root) => `folder ${shortPath(root)}`),
    config && `config ${shortPath(config)}`,
  ].filter(Boolean);
  return `${pluralize(files.length, "call")} held by ${visible(run)} (${bound.join(", ")})`;
}

export function printJson(files: readonly HeldFile[]): void {
  const held = files.map(({ held: { run, id, question, plan }, claim }) => {
    const { server, tool, effect, args } = question;
    return { run, id, server, tool, effect, args, outcome: claim ? "unknown" : undefined, draft: plan && true };
  });
  printReport({ held });
}

const FOLDER_GONE = 'the notes folder is gone. If it has moved, run "holdfast review --notes FOLDER".';

export async function printList(runs: readonly HeldFile[][], isNarrowed: boolean): Promise<void> {
  const layout = { paint: createPaint(process.stdout), columns: 120, whole: true };
  for (const files of runs) {
    const { held: first } = files[0] as HeldFile;
    // Without their folder, the calls are listed as they were held.
    const [notes, scope] = [first.notes, first.files].map((one) => (one && tryStat(one.folder) ? one : undefined));
    const workspaces = await openHeldWorkspaces({ notes, files: scope }, files);
    const [workspace] = workspaces.values();
    const applied = files.some(({ claim }) => claim) ? await workspace?.listApplied(first.run) : undefined;
    const isLost = ({ held, claim }: HeldFile): boolean =>
      !!claim && (!held.plan || !applied || applied.has(toReviewId(held)));
    const open = files.filter((file) => !isLost(file));
    const list = await new Items().prepare(open, workspaces).finally(() => {
      for (const one of workspaces.values()) one.close();
    });
    const items = list();
    const lost = files.filter(isLost).map(({ held, claim }) => {
      const tool = formatTool(held.question);
      if (applied?.has(toReviewId(held))) return `A review ended after it had applied ${tool}.`;
      return claim?.isLive
        ? `Process ${claim.pid} may be making the call to ${tool}.`
        : `A review ended during ${tool}: outcome unknown.`;
    });
    const sections = listSections({ items, blockers: [] }).flatMap((section) => [
      "",
      ...sectionLines(section, [], layout),
    ]);
    const gone = files.find(({ held }) => held.plan && !workspaces.has(findRoot(held) ?? ""))?.held;
    const problem = gone && (gone.root ? `the folder ${shortPath(gone.root)} is gone. Put it back.` : FOLDER_GONE);
    print([`${formatHeading(files)}: ${problem ?? summarizeItems(items)}`, ...sections, ...lost, ""]);
  }
  const none = isNarrowed ? 'No such calls are held. "holdfast review" alone shows all.' : "No calls are held.";
  print([runs.length > 0 ? 'Nothing has been decided. Run "holdfast review" on a terminal.' : none]);
}
