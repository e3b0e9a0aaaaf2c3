import type { Approver, Question } from "../approvals/question.js";
import type { Dialog } from "../clients/client.js";
import { type Answer, NOBODY_TO_ASK } from "../gate/gate.js";
import { formatName } from "../gate/syntax.js";
import { visible } from "../system/visible.js";
import type { Exchange, Form, HostReply } from "./exchange.js";

/** A host's dialog may cut a longer text without saying so. */
const MAX_QUESTION_CHARACTERS = 10_000;
const ANY_DIALOG: Dialog = { rows: Number.POSITIVE_INFINITY, columns: 104 };
/** Indented, lines are a code block to a host that draws Markdown: no link, image or comment in them works. */
const INDENT = "    ";

/** The space for a question. */
export type Room = Pick<Dialog, "rows" | "columns">;

export interface ApprovalOptions {
  /** All that the user must see of a call, as lines in which every character is visible. Undefined if it does not fit. */
  readonly describe: (question: Question, room: Room) => string[] | undefined;
  /** Seconds for which a question stays open. */
  readonly askTimeout: number;
  readonly dialog: Dialog | undefined;
}

/**
 * Asks through the host, about the one call of an exchange. Without an answer from the user the call is held, if
 * `canHold`, and else refused. Many hosts cancel a call that takes a minute, so to cancel one while its question is
 * open only closes the question. At any other time it aborts `signal`.
 */
export function createApprover(
  exchange: Exchange,
  options: ApprovalOptions,
  canHold: boolean,
): { ask: Approver; signal: AbortSignal } {
  const controller = new AbortController();
  let isAsking = false;
  if (exchange.signal.aborted) controller.abort();
  exchange.signal.addEventListener("abort", () => isAsking || controller.abort());
  const ask = async (question: Question): Promise<Answer> => {
    const form = exchange.elicitation?.form && buildForm(question, options);
    isAsking = true;
    const reply: HostReply = form ? await exchange.elicit(form) : { action: "unasked" };
    isAsking = false;
    const answer = readReply(exchange.signal.aborted ? { action: "cancel" } : reply, options);
    return answer.choice === "none" && canHold ? { choice: "later" } : answer;
  };
  return { ask: (questions) => Promise.all(questions.map(ask)), signal: controller.signal };
}

/** Only what a person must have said is a yes or a no. */
function readReply(reply: HostReply, { askTimeout, dialog }: ApprovalOptions): Answer {
  switch (reply.action) {
    case "accept": {
      const approve = reply.content?.approve;
      // A host may accept a form that nobody has filled in.
      if (typeof approve !== "boolean") return { choice: "none", why: "the client sent no answer" };
      return { choice: approve ? "yes" : "no" };
    }
    case "decline":
      return dialog?.declinesByItself ? { choice: "none", why: "the client declined the question" } : { choice: "no" };
    case "cancel":
      // A host with no user at hand answers this by itself.
      return { choice: "none", why: "the client closed the question" };
    case "late":
      return { choice: "none", why: `no answer came in ${askTimeout} s (--ask-timeout raises that)` };
    case "unasked":
      return NOBODY_TO_ASK;
  }
}

/** Undefined if the host would not show all of it. */
function buildForm(question: Question, { describe, dialog = ANY_DIALOG }: ApprovalOptions): Form | undefined {
  if (JSON.stringify(question.args).length > MAX_QUESTION_CHARACTERS) return undefined;
  const heading = dialog.isCramped ? [] : ["Holdfast asks: may this call run?", ""];
  const lines = describe(question, { rows: dialog.rows - heading.length, columns: dialog.columns - INDENT.length });
  const message = lines && [...heading, ...lines.map(indent)].join("\n");
  if (!message || message.length > MAX_QUESTION_CHARACTERS) return undefined;
  const approve = { type: "boolean", title: "Allow this one call", default: false } as const;
  return { mode: "form", message, requestedSchema: { type: "object", properties: { approve }, required: ["approve"] } };
}

/** A server's own question, so marked that it cannot pass for one of Holdfast's. */
export function attributeToServer(server: string, form: Form, dialog?: Dialog): Form {
  const { _meta, task: _, ...rest } = form;
  const who = `The server ${formatName(server)} asks this, not Holdfast.`;
  const heading = dialog?.isCramped ? [indent(who)] : [`${who} Your answer goes to it, and opens no gate.`, ""];
  return { ...rest, message: [...heading, ...form.message.split(/\r?\n/).map(visible).map(indent)].join("\n") };
}

function indent(line: string): string {
  return INDENT + line;
}
