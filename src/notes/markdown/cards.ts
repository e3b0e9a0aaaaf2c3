// A Kanban board's cards. The plugin reads the first list under each heading, and drops all else at its next save.

import { LIST_ITEM } from "./blocks.js";
import { splitLines } from "./lines.js";

const COMPLETE = /^\*\*(?:Complete|Fertiggestellt|Completato|Concluído|Выполнено|完了|완료됨|完成)\*\*[ \t]*$/m;

/** Whether the lane marks its cards as done. */
export function marksComplete(lane: string): boolean {
  return COMPLETE.test(lane);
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
