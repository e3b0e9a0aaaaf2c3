import type { Approver, Question } from "../../approvals/question.js";
import { narrowestRule, similarRule, toolRule } from "../../approvals/suggest.js";
import { type Config, FILES, NOTES } from "../../config/config.js";
import { isConfiguredFolder } from "../../config/scopes.js";
import { alwaysAsks, isChange } from "../../gate/call.js";
import type { Answer } from "../../gate/gate.js";
import { covers, type Rule } from "../../gate/rule.js";
import { formatName, formatTool, parseRule } from "../../gate/syntax.js";
import { errorMessage } from "../../system/error.js";
import type { FilesScope } from "../../system/files.js";
import { userConfigFile } from "../../system/home.js";
import type { Json } from "../../system/json.js";
import type { NotesScope } from "../../system/notes.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { questionLines } from "./question.js";
import type { Terminal } from "./terminal.js";
import { shortPath, wrap, wrapSentence } from "./text.js";

export interface PromptOptions {
  /** The config that "always" writes to, if not the user's own. */
  readonly config?: Config;
  /** The folders that the calls are for. */
  readonly notes?: NotesScope;
  readonly files?: FilesScope;
  /** Is told if a rule could not be saved. */
  readonly onUnsaved?: () => void;
  /** In a review, a call can be left for another day, and Enter does that. */
  readonly reviewing?: boolean;
  /** Gives what else the user must be told of a question, by default the next, from the answers so far. */
  readonly listCautions?: (earlier: readonly Answer[], index?: number) => string[];
  /** Whether the answer `d` is on offer. */
  readonly canDraft?: boolean;
}

const MAX_RULE_SHOWN = 200;
const MAX_CAUTIONS = 3;
const [SHORT_TEXT, LONG_TEXT, LONG_PATH] = [30, 80, 1000];

/** Asks on a terminal. The questions are one review: all are listed first, then each gets its own answer. */
export function createPrompt(terminal: Terminal, options: PromptOptions): Approver {
  return async (questions, signal) => {
    if (questions.length > 1) terminal.show(["", ...overview(terminal, questions)]);
    const answers: Answer[] = [];
    const granted: Rule[] = [];
    let forTheRest: Answer | undefined;
    for (const [index, question] of questions.entries()) {
      const place = questions.length > 1 ? ` ${index + 1} of ${questions.length}` : "";
      // A call with a warning is always shown, whatever was said of its neighbours.
      const quiet = !hasWarning(question);
      const rule = quiet && granted.find((candidate) => covers(candidate, question));
      const isAskedAnyway =
        forTheRest?.choice === "yes" ? !quiet : forTheRest?.choice === "draft" && !isChange(question.effect);
      let answer = isAskedAnyway ? undefined : forTheRest;
      if (!answer && rule) {
        terminal.say(`Call${place}: yes, by ${visible(truncate(rule.text, MAX_RULE_SHOWN))}`);
        answer = { choice: "yes" };
      }
      if (!answer) {
        const reply = await askOne(terminal, question, {
          ...options,
          place,
          cautions: options.listCautions?.(answers) ?? [],
          rest: questions.slice(index + 1),
          listRestCautions: () =>
            questions.flatMap((_, later) => (later > index && options.listCautions?.(answers, later)) || []),
          signal,
        });
        if (reply.all) forTheRest = reply.answer;
        answer = reply.answer;
      }
      if (answer.choice === "yes" && answer.rule) granted.push(parseRule(answer.rule));
      answers.push(answer);
    }
    return answers;
  };
}

function hasWarning(question: Question): boolean {
  return alwaysAsks(question) || question.warning !== undefined;
}

function overview({ paint, columns }: Terminal, questions: readonly Question[]): string[] {
  const rows = questions.flatMap((question, index) => {
    const head = `${String(index + 1).padStart(3)} ${hasWarning(question) ? "!!" : "  "} `;
    const own = wrap(`${formatTool(question)} ${outlineArguments(question.args)}`.trimEnd(), columns - head.length - 1);
    return own
      .map((row, place) => (place > 0 ? " ".repeat(head.length) : head) + row)
      .map(hasWarning(question) ? paint.red : String);
  });
  return [paint.bold(`${pluralize(questions.length, "call")} need your approval:`), ...rows];
}

/** Every argument. Running text is cut short, and what may be a path or an address is not. */
function outlineArguments(args: Question["args"]): string {
  const outline = (value: Json): string => {
    const json = JSON.stringify(value);
    const isProse = /\\n/.test(json) || (json.length > LONG_TEXT && !/[\\/@]/.test(json));
    return truncate(json, isProse ? SHORT_TEXT : LONG_PATH);
  };
  const pairs = Object.entries(args).map(([name, value]) => `${formatName(name)}=${outline(value)}`);
  return visible(pairs.join(" "));
}

interface Asking extends PromptOptions {
  /** " 2 of 3", or nothing. */
  readonly place: string;
  readonly cautions: readonly string[];
  readonly rest: readonly Question[];
  /** Is called only when the user is about to see them. */
  readonly listRestCautions: () => readonly string[];
  readonly signal: AbortSignal;
}

async function askOne(
  terminal: Terminal,
  question: Question,
  asking: Asking,
): Promise<{ answer: Answer; all?: boolean }> {
  const { place, rest, reviewing, signal } = asking;
  const { similar, tool, always } = rulesToOffer(question, asking);
  const unanswered: Answer = reviewing ? { choice: "later" } : { choice: "no" };
  const shown = (whole: boolean): string[] => {
    const { lines, cut } = questionLines(question, { paint: terminal.paint, columns: terminal.columns, whole });
    return ["", ...lines, ...cautionLines(asking.cautions, terminal), ...choices(terminal, question, asking, cut)];
  };
  let lines = shown(false);
  for (;;) {
    const prompt = `Allow ${place ? `call${place}` : truncate(formatTool(question), 50)}? ${reviewing ? "[y/n/S]" : "[y/N]"} `;
    const reply = await terminal.ask(lines, terminal.paint.bold(prompt), signal);
    if (reply === undefined) return { answer: unanswered, all: true };
    const { key: choice, words: word } = parseReply(reply);
    const is = (...names: string[]): boolean => !word && names.includes(choice);
    if (is("") || (reviewing && is("s", "skip"))) return { answer: unanswered };
    if (choice === "n" || choice === "no") return { answer: { choice: "no", comment: word } };
    if (is("y", "yes")) return { answer: { choice: "yes" } };
    if (is("d", "draft") && offersDraft(question, asking)) return { answer: { choice: "draft" }, all: true };
    if (is("r", "run") && similar) return { answer: { choice: "yes", rule: similar } };
    if (is("t", "tool") && tool) return { answer: { choice: "yes", rule: tool } };
    if (is("a", "always") && always) return { answer: await keep(terminal, always, asking) };
    if (is("none") && rest.length > 0) return { answer: { choice: "no" }, all: true };
    if (is("all") && rest.length > 0) {
      const all = rest.flatMap((other) => [
        "",
        ...questionLines(other, { paint: terminal.paint, columns: terminal.columns, whole: true }).lines,
      ]);
      const sure = await terminal.confirm(
        [...all, ...cautionLines([...new Set(asking.listRestCautions())], terminal), ""],
        `Allow all of these? Any with a warning is asked again.`,
        signal,
      );
      if (sure) return { answer: { choice: "yes" }, all: true };
    }
    if (reviewing && (await offerComment(terminal, reply, signal, "Say no, and tell the model this?")))
      return { answer: { choice: "no", comment: reply } };
    lines = is("v", "view", "all") ? shown(true) : choices(terminal, question, asking, false);
  }
}

function cautionLines(cautions: readonly string[], terminal: Terminal): string[] {
  const rows = cautions.slice(0, MAX_CAUTIONS).flatMap((text) => wrapSentence(`! ${text}`, 2, terminal));
  return rows.map(terminal.paint.yellow);
}

/** Words that are no answer may be meant for the model, which often ends with a question. A slip of a key is not. */
export async function offerComment(
  terminal: Terminal,
  reply: string,
  signal: AbortSignal,
  question = "Send that to the model as a comment?",
): Promise<boolean> {
  if (/^[ -~]{0,2}$|^(?:all|none|view|yes|back)$/i.test(reply)) return false;
  return /^(?:y(?:es)?)?$/i.test((await terminal.ask([], `${question} [Y/n] `, signal)) ?? "n");
}

/** An answer's first word, in lower case, and any words after it. */
export function parseReply(reply: string): { key: string; words?: string } {
  const [, key = "", words] = /^(\p{L}*)(?:[\s,:]+(.*))?$/su.exec(reply) ?? [undefined, "?"];
  return { key: key.toLowerCase(), words: words || undefined };
}

function offersDraft({ effect }: Question, { canDraft }: PromptOptions): boolean {
  return canDraft === true && isChange(effect);
}

/** The rules behind the answers `r`, `t` and `a`, where they are safe to offer. */
function rulesToOffer(
  question: Question,
  { config, notes, files }: PromptOptions,
): Record<"similar" | "tool" | "always", string | undefined> {
  const isElsewhere =
    question.server === NOTES
      ? !isConfiguredFolder(config, notes)
      : question.server === FILES && files !== undefined && !isConfiguredFolder(config, files, FILES);
  return {
    // One slip of the hand must not open the gate to the rest of what a plant has ordered.
    similar: question.warning || question.suspendsRules ? undefined : similarRule(question),
    tool: question.warning || question.suspendsRules ? undefined : toolRule(question),
    // A saved rule names no folder, so it would also cover a file of that name in the config's own.
    always: isElsewhere ? undefined : narrowestRule(question),
  };
}

function choices({ paint, columns }: Terminal, question: Question, asking: Asking, cut: boolean): string[] {
  const { reviewing, rest } = asking;
  const { similar, tool, always } = rulesToOffer(question, asking);
  const rule = (text: string): string => visible(truncate(text, MAX_RULE_SHOWN));
  const offered: [string, string | false | undefined][] = [
    ["y", "yes, this once"],
    ["n", reviewing ? "no" : 'no (Enter); "n some words" also tells the model why'],
    ["s", reviewing && "skip: leave it held (Enter)"],
    ["d", offersDraft(question, asking) && "draft this call and the rest, and review them once, at the end"],
    ["r", similar && `yes to calls like this for this ${reviewing ? "review" : "run"}: ${rule(similar)}`],
    ["t", tool && `yes to this tool for this ${reviewing ? "review" : "run"}, whatever its arguments`],
    ["a", always && "always: save the narrowest rule for this call in the config"],
    ["v", cut && "view everything"],
    ["all", rest.length > 0 && `see the other ${rest.length} and say yes to all; "none" says no to all`],
  ];
  return offered.flatMap(([key, meaning]) =>
    meaning
      ? wrap(meaning, columns - 7).map((row, index) => `  ${paint.bold((index ? "" : key).padEnd(4))}${paint.dim(row)}`)
      : [],
  );
}

/** Writes the rule to the config. If that fails, the yes still stands, for this run. */
async function keep(terminal: Terminal, rule: string, { config, onUnsaved }: PromptOptions): Promise<Answer> {
  const configFile = config?.file ?? userConfigFile();
  try {
    (await import("../../config/edit.js")).addRule(configFile, rule);
    terminal.say(`Saved in ${shortPath(configFile)}: ${visible(rule)}`);
  } catch (error) {
    terminal.say(visible(`The rule holds for this run, but was not saved: ${errorMessage(error)}`));
    onUnsaved?.();
  }
  return { choice: "yes", rule };
}
