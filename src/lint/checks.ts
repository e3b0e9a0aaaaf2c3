import type { Tool } from "@modelcontextprotocol/client";
/** What the lint looks for, the worst first. The keys are part of the `--json` report. */
export const CHECKS = {
  invisible: {
    problem: "There are characters that a model reads and a person does not see.",
    mend: "Remove them. If the server is not yours, do not trust it: this is how orders are hidden.",
  },
  "annotations-contradict": {
    problem: "The annotations contradict the name.",
    mend: 'Correct whichever is wrong. Until then, set the true effect under "effects" in the config.',
  },
  "annotations-missing": {
    problem: "An annotation that decides the effect is missing.",
    mend: 'Declare it: a missing one counts as its most dangerous value. For a server that is not yours, "holdfast trust" proposes effects.',
  },
  "probe-no-answer": {
    problem: "A bad argument makes the server crash or hang.",
    mend: "Check the arguments before using them, and return a result with isError: true.",
  },
  "probe-accepted": {
    problem: "Arguments that break the tool's own schema get a result that is not an error.",
    mend: "Check the arguments, and return a result with isError: true.",
  },
  "probe-stack-trace": {
    problem: "An error holds a stack trace.",
    mend: "Log it to stderr. Tell the model only what was wrong and what to do next.",
  },
  "probe-path": {
    problem: "An error holds a path on the server's machine.",
    mend: "Catch the error, and name the item as the caller did.",
  },
  "probe-protocol-error": {
    problem: "A bad argument gets a protocol error.",
    mend: "Return a result with isError: true. Clients pass that to the model, which can then correct its call.",
  },
  description: {
    problem: "There is no description.",
    mend: 'Say what it does, when to use it ("Use it to …") and what comes back ("Returns …").',
  },
  tokens: {
    problem: "The definitions are large, and every request to the model carries them.",
    mend: 'Shorten the descriptions and schemas, or hide the tools that you do not need with "deny".',
  },
  "name-unstable": {
    problem: "The name holds a version, a date or an id.",
    mend: "Take that out. Rules, locks and prompts refer to the name, and break when it changes.",
  },
  "name-case": {
    problem: "The name is not snake_case of at most 64 characters.",
    mend: "Rename it, as in read_item. Every model provider takes that form, so no client has to rewrite it.",
  },
  "argument-description": {
    problem: "An argument has no description.",
    mend: "Describe it in the input schema: its form, and where the model gets its value.",
  },
  "description-when": {
    problem: "The description does not say when to use the tool.",
    mend: 'Add a sentence such as "Use it to …" or "Use only when …". A model chooses by it.',
  },
  "description-result": {
    problem: "The description does not say what comes back.",
    mend: 'Add "Returns …". Most clients do not show the output schema to the model.',
  },
  title: {
    problem: "There is no title.",
    mend: 'Add a "title" of a few words. Clients show it to people in place of the name.',
  },
} as const;

export type Check = keyof typeof CHECKS;

export interface Finding {
  readonly check: Check;
  /** Absent where the finding is about the whole server. */
  readonly tool?: string;
  /** What was seen. Untrusted text. */
  readonly detail?: string;
}

export function sortWorstFirst(findings: readonly Finding[]): Finding[] {
  const order = Object.keys(CHECKS);
  return findings.toSorted((a, b) => order.indexOf(a.check) - order.indexOf(b.check));
}

// Roughly where tokenizers cut: a word, up to three digits, a short run of punctuation, a character of another script.
const PIECE = /[ _-]?(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,4})|\d{1,3}|[!-/:-@[-`{-~]{1,4}|[^\0-\u2e7f]|[^\0-\x7f]{1,3}/gu;

/** An estimate of what a model is charged for a tool's name, description and input schema. Each provider differs. */
export function estimateToolTokens({ name, description, inputSchema }: Tool): number {
  return JSON.stringify({ name, description, inputSchema }).match(PIECE)?.length ?? 0;
}
