// Recognises a tool call that a server left in the text. It is never parsed: text can be a quotation from a note.

/** What opens a call in the chat templates of each family. */
const OPENERS = [
  /<(?:\w+:)?(?:tool_calls?|function_calls)>/, // Qwen, Hermes, GLM, MiniMax, OLMo
  /\[TOOL_CALLS\]/, // Mistral
  /<[|｜](?:tool[▁_]call|DSML|python_tag)[^<>\s]{0,30}>/, // DeepSeek, Kimi, Gemma, Llama
];
/** Arguments, a further tag, or a name that runs into either. In prose, a space and a word follow an opener. */
const PAYLOAD = /\s*(?:[{[]|<(?!\/))|\n?[\w.:-]{1,80}\s?[({[<]/;
/** These hold the tool's name themselves: Llama's and Qwen Coder's, and gpt-oss's. */
const NAMED = /<function=[\w.-]{1,80}>\s*[{<]|<\|channel\|>\w+ to=[\w.-]+/;
const TAGGED_CALL = `(?:${OPENERS.map(({ source }) => source).join("|")})(?:${PAYLOAD.source})|${NAMED.source}`;
const AT_LINE_START = new RegExp(`^(?:${TAGGED_CALL})`, "m");
const ANYWHERE = new RegExp(TAGGED_CALL);

const FENCED = /^[ \t]*(```|~~~).*?(?:^[ \t]*\1|(?!.))/gms;
const QUOTED = /^[ \t]*>.*|``.*?``|`[^`\n]*`/gm;

/** Whether a text is a call, and not an answer that shows or mentions one. */
export function isTextCall(text: string, toolNames: readonly string[]): boolean {
  const whole = text.trim();
  // A reply that is one block of JSON or XML and nothing else explains nothing.
  const bare = /^```(?:json|xml|tool_\w+)?\n((?:(?!\n```).)*)\n```$/s.exec(whole)?.[1]?.trim() ?? whole;
  const prose = blankQuotations(bare);
  const endsLikeCall = /[>}\])]$/.test(bare);
  if ((endsLikeCall ? ANYWHERE : AT_LINE_START).test(prose)) return true;
  if (!endsLikeCall) return false;

  const pythonic = /^\[?([\w-]+)\((?:\w+=|\))/.exec(bare)?.[1];
  if (pythonic !== undefined && /\)\]?$/.test(bare)) return toolNames.includes(pythonic);
  const start = prose.search(/^(?:\[\s*)?\{/m);
  const json = start < 0 ? "" : bare.slice(start);
  // A name with a description after it is a tool's definition.
  const names = [...json.matchAll(/"(?:name|tool|function)":\s*"([\w-]+)"(?!,\s*"description")/g)];
  return /"(?:arguments|parameters|args)":/.test(json) && names.some(([, name = ""]) => toolNames.includes(name));
}

/** Markdown with spaces in place of its code and block quotes, so that each position stays the same. */
export function blankQuotations(text: string): string {
  const blank = (quotation: string): string => " ".repeat(quotation.length);
  return text.replace(FENCED, blank).replace(QUOTED, blank);
}
