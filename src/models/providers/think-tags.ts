import type { LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { blankQuotations } from "./text-calls.js";

const OPENERS = ["<think>", "[THINK]"];
const OPENER = /<think>|\[THINK\]/;
const CLOSER = /<\/think>|\[\/THINK\]/;
/** What follows a tag that a sentence is about. */
const SENTENCE = /(?: [a-z]|[.,…])/;
const LEADING_OPENER = new RegExp(`^\\s*(${OPENER.source})(${SENTENCE.source})?`);
const UNQUOTED_CLOSER = new RegExp(`(?<!\`)(?:${CLOSER.source})|(?:${CLOSER.source})(?!\`)`);
const LONE_CLOSER = new RegExp(`(?<![ \\t"'“‘(*])(?:${CLOSER.source})(?!${SENTENCE.source})`);
/** More than a tag and the white space around it. */
const TAIL_LENGTH = 64;

/** Marks the reasoning in a turn's state that came in its text. */
export const IN_TEXT: SharedV3ProviderOptions = { thinkTags: { inText: true } };

interface Split {
  /** With both of its tags, whichever of them came. */
  readonly reasoning: string;
  readonly answer: string;
  readonly missing?: "opener" | "closer";
}

/** One turn's text as it arrives. */
interface TextReader {
  addText(delta: string): void;
  /** The server gave reasoning in a field of its own, so the text does not begin inside any. */
  noteReasoning(): void;
  /** Passes on what is left of the answer. Gives nothing if the text holds no reasoning. */
  end(isCut: boolean): Split | undefined;
}

/** Tells a model's reasoning from its answer, on a server that leaves both in the text. */
export class ThinkTags {
  /**
   * Whether the chat template writes the opening tag, so that reasoning looks like an answer until it closes. Text is
   * held back unless a whole turn has shown that it does not.
   */
  #templateOpens: boolean | undefined;

  /** `onText` gets only the answer. */
  startTurn(onText: ((text: string) => void) | undefined): TextReader {
    let text = "";
    let tail = "";
    let isStreaming = false;
    let mayBeInside = true;
    const show = (answer: string): void => {
      isStreaming ||= answer !== "";
      if (answer) onText?.(answer);
    };
    return {
      addText: (delta) => {
        const isStart = text.length < TAIL_LENGTH;
        text += delta;
        if (isStreaming) return show(delta);
        tail = tail.slice(-TAIL_LENGTH) + delta;
        if (!isStart && !CLOSER.test(tail)) return;
        const split = splitReasoning(text, mayBeInside);
        const isHeld = mayBeInside && this.#templateOpens !== false;
        if (split) show(split.answer);
        else if (!isHeld && !OPENERS.some((opener) => opener.startsWith(text.trimStart()))) show(text);
      },
      noteReasoning: () => {
        mayBeInside = false;
      },
      end: (isCut) => {
        const isAllReasoning = isCut && mayBeInside && this.#templateOpens;
        const split =
          splitReasoning(text, mayBeInside) ?? (isAllReasoning ? splitReasoning(`<think>\n${text}`, false) : undefined);
        if (split?.missing === "opener") this.#templateOpens = true;
        else if (!isCut) this.#templateOpens ??= false;
        if (!isStreaming) show(split?.answer ?? text);
        return split;
      },
    };
  }
}

/** Reasoning stands only at the start of a text. A tag anywhere else is part of the answer. */
function splitReasoning(text: string, mayBeInside: boolean): Split | undefined {
  const [lead = "", opener, sentence] = LEADING_OPENER.exec(text) ?? [];
  const isOpen = opener !== undefined && !sentence;
  if (!opener && !mayBeInside) return undefined;
  const searched = isOpen ? text : blankQuotations(text);
  const closer = (isOpen ? UNQUOTED_CLOSER : LONE_CLOSER).exec(searched);
  if (!closer) {
    return isOpen ? { reasoning: text + opener.replace(/^./, "$&/"), answer: "", missing: "closer" } : undefined;
  }
  if (!isOpen && OPENER.test(searched.slice(lead.length, closer.index))) return undefined;

  const answer = text.slice(closer.index + closer[0].length).trimStart();
  const reasoning = text.slice(0, text.length - answer.length);
  if (opener) return { reasoning, answer };
  return { reasoning: `${closer[0].replace("/", "")}\n${reasoning}`, answer, missing: "opener" };
}

/** Puts such reasoning back into its turn's text. That is where the template looks for it, to keep or to drop it. */
export function restoreThinkTags(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const content = message.content.map((part) =>
    part.type === "reasoning" && part.providerOptions?.thinkTags ? { type: "text" as const, text: part.text } : part,
  );
  return { ...message, content };
}
