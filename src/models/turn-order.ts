import type { Message } from "./model.js";

/** Stands for the model's turn where it has said nothing. */
export const NO_ANSWER = "(No answer yet.)";

const SILENT: Message = { role: "assistant", text: NO_ANSWER, calls: [] };
const GO_ON: Message = { role: "user", text: "Go on." };

/**
 * Adds a message so that the strictest chat template takes the list: the user and the model speak in turn, only the
 * model follows a result, and nobody's turn is blank.
 */
export function appendInTurn(messages: Message[], next: Message): void {
  const last = messages.at(-1);
  if (next.role === "assistant") {
    if (last?.role !== "user" && last?.role !== "tool") messages.push(GO_ON);
    messages.push(next.calls.length > 0 || next.text.trim() ? next : SILENT);
  } else if (next.role === "tool") messages.push(next);
  else if (last?.role === "user") {
    const images = next.images ? [...(last.images ?? []), ...next.images] : last.images;
    messages[messages.length - 1] = { role: "user", text: `${last.text}\n\n${next.text}`, ...(images && { images }) };
  } else {
    if (last?.role === "tool") messages.push(SILENT);
    messages.push(next.text.trim() ? next : { ...next, text: GO_ON.text });
  }
}
