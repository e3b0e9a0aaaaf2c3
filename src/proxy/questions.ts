import type { Approver, Question } from "../approvals/question.js";
import { type Answer, NOBODY_TO_ASK } from "../gate/gate.js";
import { formatName } from "../gate/syntax.js";
import { visible } from "../system/visible.js";
import type { Exchange, Form } from "./exchange.js";

/** A host's dialog may cut a longer text without saying so. */
const MAX_QUESTION_CHARACTERS = 10_000;

export interface ApprovalOptions {
  /** All that the user must see of a call, as lines in which every character is visible. */
  readonly describe: (question: Question) => string[];
  /** Seconds for which a question stays open. */
  readonly askTimeout: number;
}

/** Asks through the host. A call that cannot be asked about there is held, if `canHold`, and else refused. */
export function createApprover(
  exchange: Exchange,
  { describe, askTimeout }: ApprovalOptions,
  canHold: boolean,
): Approver {
  const unasked: Answer = canHold ? { choice: "later" } : NOBODY_TO_ASK;
  const ask = async (question: Question): Promise<Answer> => {
    if (!exchange.elicitation?.form || JSON.stringify(question.args).length > MAX_QUESTION_CHARACTERS) return unasked;
    const form = approvalForm(describe(question));
    if (form.message.length > MAX_QUESTION_CHARACTERS) return unasked;
    const reply = await exchange.elicit(form);
    switch (reply.action) {
      case "accept":
        // A host may accept a form that nobody has filled in.
        return { choice: reply.content?.approve === true ? "yes" : "no" };
      case "decline":
        return { choice: "no" };
      case "cancel":
        return { choice: "none", why: "the question was dismissed" };
      case "late":
        return { choice: "none", why: `no answer came in ${askTimeout} s (--ask-timeout raises that)` };
      case "unasked":
        return unasked;
    }
  };
  return (questions) => Promise.all(questions.map(ask));
}

function approvalForm(lines: readonly string[]): Form {
  const approve = { type: "boolean", title: "Allow this one call", default: false } as const;
  return {
    mode: "form",
    message: framed("Holdfast asks: may this call run?", lines),
    requestedSchema: { type: "object", properties: { approve }, required: ["approve"] },
  };
}

/** A server's own question, so marked that it cannot pass for one of Holdfast's. */
export function attributeToServer(server: string, form: Form): Form {
  const { _meta, task: _, ...rest } = form;
  const head = `The server ${formatName(server)} asks this, not Holdfast. Your answer goes to it, and opens no gate.`;
  return { ...rest, message: framed(head, form.message.split(/\r?\n/).map(visible)) };
}

/** Indented, the lines are a code block to a host that draws Markdown: no link, image or comment in them works. */
function framed(head: string, lines: readonly string[]): string {
  return [head, "", ...lines.map((line) => `    ${line}`)].join("\n");
}
