// The Messages API. A path is a page of platform.claude.com/docs/en; quoted words are from a reported 400.
import { isDeepStrictEqual } from "node:util";

const blocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const only = (type, list) => list.filter((block) => block.type === type);
const repeats = (list) => new Set(list).size < list.length;
const callIds = (turn) => only("tool_use", turn?.content ?? []).map((block) => block.id);
const resultIds = (turn) => only("tool_result", turn?.content ?? []).map((block) => block.tool_use_id);
const signatures = (turns) => turns.flatMap((turn) => only("thinking", turn.content)).map((block) => block.signature);

/** api/messages/create: neighbours of one role count as one turn. */
function toTurns(messages) {
  const turns = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
    turns.at(-1).content.push(...blocks(content));
  }
  return turns;
}

/** The real media type and the longer side in pixels. Both are missing for bytes of no known format. */
function measure(data) {
  const bytes = Buffer.from(data, "base64");
  const head = bytes.toString("latin1", 0, 16);
  const le = (at, size) => (at + size <= bytes.length ? bytes.readUIntLE(at, size) : 0);
  const be = (at, size) => (at + size <= bytes.length ? bytes.readUIntBE(at, size) : 0);
  const found = (format, ...sides) => ({ real: `image/${format}`, side: Math.max(...sides) });
  if (head.startsWith("\x89PNG")) return found("png", be(16, 4), be(20, 4));
  if (head.startsWith("GIF8")) return found("gif", le(6, 2), le(8, 2));
  if (head.endsWith("WEBPVP8X")) return found("webp", le(24, 3) + 1, le(27, 3) + 1);
  if (head.endsWith("WEBPVP8L")) return found("webp", (le(21, 4) & 0x3fff) + 1, ((le(21, 4) >> 14) & 0x3fff) + 1);
  if (head.endsWith("WEBPVP8 ")) return found("webp", le(26, 2) & 0x3fff, le(28, 2) & 0x3fff);
  if (!head.startsWith("\xff\xd8")) return {};
  let at = 2;
  while (at < bytes.length && ![0xffc0, 0xffc1, 0xffc2].includes(be(at, 2))) at += 2 + be(at + 2, 2);
  return found("jpeg", be(at + 5, 2), be(at + 7, 2));
}

/** anthropics/skills, preserved-thinking-migration/causes.md: the differences that the prefix check overlooks. */
function comparable(content) {
  return blocks(content)
    .filter((block) => !block.type?.endsWith("thinking") && block.text?.trim() !== "")
    .map(({ cache_control: _, ...block }) => ({
      ...block,
      text: block.text?.trim(),
      content: comparable(block.content),
    }));
}

const prefix = ({ system, tools = [] }, turns) => ({
  system: comparable(system),
  tools: Object.fromEntries(tools.map(({ cache_control: _, ...tool }) => [tool.name, tool])),
  turns: turns.map(({ role, content }) => [role, comparable(content)]),
});

/** Why thinking that answered `request` is void after the turns `before`. Empty if it still holds. */
function changes(request, body, before) {
  const original = toTurns(request.messages);
  const [then, now] = [prefix(request, original), prefix(body, before)];
  const kept = signatures(before);
  const unbroken = !kept.length || isDeepStrictEqual(kept, signatures(original).slice(-kept.length));
  return Object.entries({
    "system changed before thinking": !isDeepStrictEqual(then.system, now.system),
    "tools changed before thinking": !isDeepStrictEqual(then.tools, now.tools),
    "messages changed before thinking": !isDeepStrictEqual(then.turns, now.turns),
    "gap in thinking": !unbroken,
  }).flatMap(([name, broken]) => (broken ? [name] : []));
}

export const RULES = {
  // anthropics/skills, shared/error-codes.md
  "first role": ({ turns }) => turns[0]?.role !== "user",
  // api/errors
  prefill: ({ turns }) => turns.at(-1)?.role === "assistant",
  // build-with-claude/mid-conversation-system-messages
  "system placement": ({ turns }) =>
    turns.some(({ role }, i) => role === "system" && (turns[i - 1]?.role !== "user" || turns[i + 1]?.role === "user")),
  // "all messages must have non-empty content"
  "empty message": ({ body }) => body.messages.some(({ content }) => !content?.length),
  // "text content blocks must contain non-whitespace text"
  "blank text": ({ all }) => only("text", all).some(({ text }) => !text?.trim()),
  // agents-and-tools/tool-use/handle-tool-calls
  "call without result": ({ turns }) =>
    turns.some((turn, i) => callIds(turn).some((id) => !resultIds(turns[i + 1]).includes(id))),
  // agents-and-tools/tool-use/handle-tool-calls
  "result without call": ({ turns }) =>
    turns.some((turn, i) => resultIds(turn).some((id) => !callIds(turns[i - 1]).includes(id))),
  // agents-and-tools/tool-use/handle-tool-calls
  "results not first": ({ turns }) =>
    turns.some((turn) => turn.content.slice(0, resultIds(turn).length).some(({ type }) => type !== "tool_result")),
  // "each tool_use must have a single result"
  "repeated result": ({ turns }) => turns.some((turn) => repeats(resultIds(turn))),
  // "`tool_use` ids must be unique"
  "repeated id": ({ turns }) => repeats(turns.flatMap(callIds)),
  // "String should match pattern '^[a-zA-Z0-9_-]+$'"
  "id pattern": ({ turns }) => turns.flatMap(callIds).some((id) => !/^[\w-]+$/.test(id ?? "")),
  // agents-and-tools/tool-use/define-tools
  "tool name": ({ tools }) => tools.some(({ name }) => !/^[\w-]{1,64}$/.test(name ?? "")),
  // "content cannot be empty if `is_error` is true"
  "empty error": ({ errors }) => errors.some(({ content }) => !content?.length),
  // "all content must be type `text` if `is_error` is true"
  "error not text": ({ errors }) => errors.some(({ content }) => blocks(content).some(({ type }) => type !== "text")),
  // build-with-claude/preserved-thinking
  "unknown signature": ({ all, earlier }) =>
    only("thinking", all).some(({ signature }) => !signature || !earlier.some((e) => e.reply.signature === signature)),
  // api/errors
  "thinking edited": ({ turns, latest, earlier }) =>
    only("thinking", turns[latest]?.content ?? []).some(({ thinking, signature }) => {
      const sources = earlier.filter(({ reply }) => reply.signature === signature);
      return sources.length > 0 && sources.every(({ reply }) => (reply.reasoning ?? "") !== thinking);
    }),
  // build-with-claude/thinking asks for it back beside a pending call. A void block may go: preserved-thinking.
  "thinking dropped": ({ body, turns, latest, earlier }) => {
    const said = earlier.findLast(({ reply }) => reply.calls.some(({ id }) => callIds(turns[latest]).includes(id)));
    if (!said?.reply.signature || signatures([turns[latest]]).length) return false;
    return !changes(said.request, body, turns.slice(0, latest)).length;
  },
  // build-with-claude/extended-thinking, for manual mode only
  "thinking not first": ({ body, turns }) => {
    const opening = turns[turns.findLastIndex((turn) => turn.role === "user" && !resultIds(turn).length) + 1];
    if (body.thinking?.type !== "enabled" || opening?.role !== "assistant") return false;
    return !opening.content[0]?.type.endsWith("thinking");
  },
  // "The final block in an assistant message cannot be `thinking`"
  "thinking last": ({ turns }) => turns.some(({ content }) => content.at(-1)?.type === "thinking"),
  // build-with-claude/prompt-caching: the top-level marker takes one of the four
  "cache count": ({ body, tools, all }) => [body, ...tools, ...all].filter((one) => one.cache_control).length > 4,
  // build-with-claude/prompt-caching
  "cached thinking": ({ all }) => only("thinking", all).some((block) => block.cache_control),
  // build-with-claude/vision
  "image type": ({ images }) => images.some(({ media_type }) => !/^image\/(jpeg|png|gif|webp)$/.test(media_type)),
  // "... media type, but the image appears to be ..."
  "image mislabelled": ({ images }) => images.some(({ media_type, real }) => real && real !== media_type),
  // build-with-claude/vision: 5 MB of base64 on Bedrock and Google Cloud, where the API itself takes 10
  "image size": ({ images }) => images.some(({ data }) => data.length > 5 * 2 ** 20),
  // build-with-claude/vision: 100 with a 200k window, where other models take 600
  "image count": ({ count }) => count > 100,
  // build-with-claude/vision
  "image dimensions": ({ images, count }) => images.some(({ side }) => side > (count > 20 ? 2000 : 8000)),
  // api/errors
  "request size": ({ body }) => Buffer.byteLength(JSON.stringify(body)) > 32e6,
};

export function check(body, earlier = []) {
  const turns = toTurns(body.messages);
  const top = [...blocks(body.system || []), ...turns.flatMap((turn) => turn.content)];
  const results = only("tool_result", top);
  const all = [...top, ...results.flatMap(({ content }) => (Array.isArray(content) ? content : []))];
  const sources = only("image", all).map((block) => block.source);
  const view = {
    body,
    earlier,
    turns,
    all,
    tools: body.tools ?? [],
    latest: turns.findLastIndex((turn) => turn.role === "assistant"),
    errors: results.filter((result) => result.is_error),
    images: only("base64", sources).map((source) => ({ ...source, ...measure(source.data) })),
    count: sources.length,
  };
  return Object.keys(RULES).filter((name) => RULES[name](view));
}

/** build-with-claude/preserved-thinking: a block holds only after what the model had seen when it wrote it. */
export function checkBinding(body, earlier = []) {
  if (body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block") return [];
  const turns = toTurns(body.messages);
  const broken = turns.flatMap((turn, i) =>
    signatures([turn]).flatMap((signature) => {
      // A mock may give one signature twice, so the closest match counts.
      const sources = earlier.filter(({ reply }) => reply.signature === signature);
      const verdicts = sources.map(({ request }) => changes(request, body, turns.slice(0, i)));
      return verdicts.sort((a, b) => a.length - b.length)[0] ?? [];
    }),
  );
  return [...new Set(broken)];
}
