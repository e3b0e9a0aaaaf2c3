// A Kanban board's cards. The plugin reads the first list under each heading, and drops all else at its next save.

import { LIST_ITEM } from "./blocks.js";
import { splitLines } from "./lines.js";

const COMPLETE = /^\*\*(?:Complete|Fertiggestellt|Completato|Concluído|Выполнено|完了|완료됨|完成)\*\*[ \t]*$/m;

export const LANES_ONLY = "A Kanban board keeps only lanes, and list items in them.";

/** The line by which a lane marks its cards as done. */
export function findCompleteMark(lane: string): string | undefined {
  return COMPLETE.exec(lane)?.[0];
}

export function marksComplete(lane: string): boolean {
  return COMPLETE.test(lane);
}

/** A lane's heading may end in the most cards that it should hold. */
export function withoutLimit(title: string): string {
  return title.replace(/ ?\(\d+\)$/, "");
}

/** Whether the plugin would drop this line. */
function isStray(line: string): boolean {
  return /^\S/.test(line) && !LIST_ITEM.test(line) && !/^#{1,6}\s/.test(line) && !COMPLETE.test(line);
}

export function fitsBoard(text: string): boolean {
  return [...splitLines(text)].every((line) => !isStray(line.text));
}

/** Makes a card of each line that the plugin would drop. */
export function toCards(text: string, isDone: boolean): string {
  return text.replace(/[^\r\n]+/g, (line) => (isStray(line) ? `- [${isDone ? "x" : " "}] ${line}` : line));
}
