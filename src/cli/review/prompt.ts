import type { Answer } from "../../gate/gate.js";
import { canPickHunks } from "../../review/corrections.js";
import type { Item } from "../../review/items.js";
import { listReminders, toBlocker } from "../../review/reminders.js";
import type { ItemAnswer, Reviewer } from "../../review/reviewer.js";
import type { Section } from "../../review/sections.js";
import { countFiles, describeAccepted, findNoun, summarizeItems } from "../../review/wording.js";
import { pluralize, truncate } from "../../system/visible.js";
import { wrapQuoted } from "../terminal/output.js";
import { createPrompt, offerComment, type PromptOptions, parseReply } from "../terminal/prompt.js";
import type { Terminal } from "../terminal/terminal.js";
import { wrapSentence } from "../terminal/text.js";
import {
  describeLeftOut,
  listItemFiles,
  nameFiles,
  openFiles,
  openStandouts,
  pickEdits,
  rewrite,
  selectFiles,
} from "./files.js";
import { Round } from "./round.js";
import { isLarge, keyLines, laterLines, sectionLines } from "./view.js";

/** Reviews on a terminal: one question for the ordinary changes, and one more for each section that needs care. */
export function createReviewer(terminal: Terminal, options: PromptOptions & { showsTask?: boolean }): Reviewer {
  return async (review, signal) => {
    if (options.showsTask && review.task) terminal.show(wrapQuoted(truncate(review.task, 300), 0, terminal));
    terminal.show([
      "",
      ...wrapSentence(`To review: ${summarizeItems(review.items)}.`, 0, terminal).map(terminal.paint.bold),
    ]);
    const accepted = describeAccepted(review.accepted);
    if (accepted) terminal.show(wrapSentence(accepted, 0, terminal));
    const round = new Round(review);
    await new Dialog(terminal, round, signal).run(options);
    return round.listAnswers();
  };
}

const CORRECTIONS_LAPSE = "Corrections count only with a yes. This stays held as the model drafted it.";

/** What to show before the same question is asked again. Undefined if the round has moved on. */
type Retry = readonly string[] | undefined;

class Dialog {
  /** Set once the user has closed the input or interrupted. */
  #isOver = false;

  constructor(
    private readonly terminal: Terminal,
    private readonly round: Round,
    private readonly signal: AbortSignal,
  ) {}

  async run(options: PromptOptions): Promise<void> {
    const { terminal, round } = this;
    const { paint, columns } = terminal;
    const byRule = round.listOpen().find(({ kind }) => kind === "by_rule");
    if (byRule) terminal.show(sectionLines(byRule, [], { paint, columns, whole: true }));
    while (!this.#isOver && !this.signal.aborted) {
      const open = round.listOpen().filter(({ kind }) => kind !== "by_rule");
      const [section] = open;
      if (!section) return;
      if (section.kind !== "call") await this.#ask(section, open);
      else {
        const end = open.findIndex(({ kind }) => kind !== "call");
        await this.#askCalls(
          open.slice(0, end < 0 ? undefined : end).flatMap(({ items }) => items),
          options,
        );
      }
    }
  }

  async #ask(whole: Section, open: readonly Section[]): Promise<void> {
    const { terminal, round } = this;
    const { paint, columns } = terminal;
    const place = round.findPlace(whole.items[0] as Item);
    const section = place ? { ...whole, items: whole.items.slice(0, 1) } : whole;
    const { kind, items } = section;
    const everything = open.flatMap((one) => one.items);
    const show = (isFull: boolean): string[] =>
      sectionLines(section, round.blockers, {
        paint,
        columns,
        whole: isFull,
        all: round.canGoBack ? items : everything,
      });
    const help = keyLines(this.#listKeys(section, place ? whole.items.length - 1 : undefined), terminal);
    const prompt = paint.bold(`${place ?? ""}${formatQuestion(section)} [${kind === "conflict" ? "" : "y/"}n/S] `);
    const answer = (given: ItemAnswer): undefined => {
      const staysHeld = given.choice === "skip" || given.choice === "comment";
      if (staysHeld && items.some(({ leftOut }) => leftOut)) terminal.say(CORRECTIONS_LAPSE);
      round.answer(items.map((item) => [item, given] as const));
    };
    const later = round.canGoBack ? [] : laterLines(open.slice(1), terminal);
    for (let lines: Retry = ["", ...show(place !== undefined), ...later]; lines; ) {
      const reply = await terminal.ask([...lines, ...help], prompt, this.signal);
      this.#isOver = reply === undefined;
      if (reply === undefined) return;
      const { key, words } = parseReply(reply);
      const is = (...names: string[]): boolean => !words && names.includes(key);
      if (is("", "s", "skip")) lines = answer({ choice: "skip" });
      else if (is("y", "yes") && kind !== "conflict") lines = answer({ choice: "accept" });
      else if (is("a", "all") && place && kind !== "conflict") lines = this.#acceptRest(whole.items);
      else if (key === "n" || key === "no") lines = answer({ choice: "reject", comment: words });
      else if ((key === "c" || key === "comment") && words) lines = answer({ choice: "comment", comment: words });
      else if (is("i") && items.length > 1) lines = void round.askOneByOne(items);
      else if (is("b", "back") && round.canGoBack) lines = void round.goBack();
      else if (is("v", "view")) lines = ["", ...show(true)];
      else {
        const done = await this.#actOnFiles(reply, items, everything);
        if (done !== "unknown") lines = done;
        else if (await offerComment(terminal, reply, this.signal))
          lines = answer({ choice: "comment", comment: reply });
        else lines = [];
      }
    }
  }

  /** An item that has a reminder still gets its own question. */
  #acceptRest([first, ...rest]: readonly Item[]): undefined {
    const isPlain = (item: Item): boolean => listReminders(item, this.round.blockers).length === 0;
    this.round.answer([first as Item, ...rest.filter(isPlain)].map((item) => [item, { choice: "accept" }] as const));
  }

  /** `own` is what the question is about. A name can also be that of any other file that has no answer yet. */
  async #actOnFiles(reply: string, own: readonly Item[], all: readonly Item[]): Promise<Retry | "unknown"> {
    const { terminal, round } = this;
    const say = (text: string): string[] => wrapSentence(text, 0, terminal);
    const { key, words } = reply.startsWith("/") ? { key: "o", words: reply } : parseReply(reply);
    if (!["o", "x", "e", "p", "l", "u"].includes(key)) return "unknown";
    if (!words && (key === "o" || key === "x")) return say(`Say which file, as in "${key} NAME".`);
    const items = words ? all : own;
    const some = "xep".includes(key) ? round.listProposed(items) : listItemFiles(items);
    const files = words ? selectFiles(some, words) : some;
    if (words && files.length === 0)
      return /^\/|^\S+$/.test(words) ? say(`No file that is still to be decided fits ${words}.`) : "unknown";
    if (key === "o") return ["", ...openFiles(files, terminal)];
    if (key === "l") return ["", ...nameFiles(files, terminal)];
    if (key === "u") return ["", ...openStandouts(files, terminal)];
    if (key === "x") {
      const changes = files.filter(({ item }) => !item.conflict);
      const question = `Leave out these ${pluralize(changes.length, "file")}?`;
      if (changes.length > 1 && !(await terminal.confirm(nameFiles(changes, terminal), question, this.signal)))
        return [];
      terminal.say(describeLeftOut(changes));
      return void round.correct(changes.map((file) => [file, { leave: "all" }]));
    }
    if (key === "e") {
      const written = await rewrite(files, (file) => round.findWritten(file), terminal);
      return typeof written === "string" ? say(written) : void round.correct([written]);
    }
    const picked = await pickEdits(files, terminal, this.signal);
    this.#isOver = !picked;
    return picked && void round.correct(picked);
  }

  /** `rest` is set while the items are asked about one by one. */
  #listKeys(section: Section, rest: number | undefined): string[] {
    const { kind, items } = section;
    const files = this.round.listProposed(items).map(({ view }) => view);
    const editable = files.filter(({ proposed, follows }) => proposed && !follows);
    const isConflict = kind === "conflict";
    const keys = [
      !isConflict && "y yes",
      isConflict ? "n drop it" : "n no",
      items.length > 1 && "i one by one",
      rest && "a yes to the rest",
      rest === undefined && !isConflict && items.some(({ changes }) => changes) && "v view all",
      ...(isLarge(section) ? ["l list", "u unusual ones", "o NAME open", "/TEXT search"] : []),
      !isConflict && files.length > 1 && "x NAME leave out",
      !isConflict && files.some(canPickHunks) && "p pick edits",
      editable.length > 0 && `e${editable.length > 1 ? " NAME" : ""} edit${isConflict ? " it in" : ""}`,
      "c TEXT tell the model",
      this.round.canGoBack && "b back",
      "s skip",
    ];
    return keys.flatMap((key) => key || []);
  }

  /** Calls to other servers get the ordinary prompt. */
  async #askCalls(items: readonly Item[], options: PromptOptions): Promise<void> {
    const { round } = this;
    const toChoice = ({ choice }: Answer): ItemAnswer["choice"] =>
      choice === "yes" ? "accept" : choice === "no" ? "reject" : "skip";
    const told = new Map<number, string[]>();
    const listCautions = (earlier: readonly Answer[], index = earlier.length): string[] => {
      const refused = earlier.flatMap((answer, place) => {
        const choice = toChoice(answer);
        return choice === "accept" ? [] : toBlocker(items[place] as Item, choice);
      });
      const found = listReminders(items[index] as Item, [...round.blockers, ...refused]);
      told.set(
        index,
        found.map(({ id }) => id),
      );
      return found.map(({ text }) => text);
    };
    const prompt = createPrompt(this.terminal, { ...options, reviewing: true, listCautions });
    const answers = await prompt(
      items.map(({ calls }) => calls[0].question),
      this.signal,
    );
    round.answer(
      answers.map((answer, index) => {
        const comment = "comment" in answer ? answer.comment : undefined;
        return [items[index] as Item, { choice: toChoice(answer), comment, told: told.get(index) ?? [] }];
      }),
    );
  }
}

function formatQuestion({ kind, items, passage }: Section): string {
  const changes = items.flatMap((item) => item.changes ?? []);
  if (kind === "conflict") return "It cannot be applied. Drop it, or keep it held?";
  if (kind === "deletes" && changes.every((change) => change.kind === "delete")) {
    return changes.length > 1 ? `Delete these ${countFiles(changes)}?` : `Delete this ${findNoun(changes)}?`;
  }
  const count = items.reduce((sum, item) => sum + (item.changes?.filter(({ follows }) => !follows).length || 1), 0);
  const what = count > 1 ? `these ${pluralize(count, changes.length > 0 ? "change" : "call")}` : "this";
  return kind === "again" ? `Go on with ${what} all the same?` : `Apply ${what}${passage ? " anyway" : ""}?`;
}
