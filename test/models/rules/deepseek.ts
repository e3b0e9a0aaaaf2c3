// Chat Completions at DeepSeek. A path is a page of api-docs.deepseek.com; quoted words are from a reported 400.
import { CHAT_RULES } from "./openai.js";

/** The messages that owe their reasoning. Thinking is on unless the request turns it off. */
const owing = ({ messages, tools, thinking }) =>
  tools?.length && thinking?.type !== "disabled" ? messages.filter(({ role }) => role === "assistant") : [];

const isSource = (reply, { content, tool_calls }) =>
  (reply.text ?? "") === (content ?? "") && reply.calls[0]?.id === tool_calls?.[0]?.id;

export const RULES = {
  // guides/thinking_mode: in a request with tools, for past turns too
  "missing reasoning": (body) => owing(body).some((message) => typeof message.reasoning_content !== "string"),
  // NousResearch/hermes-agent saw V4 Pro refuse "" and take " ". Other clients send "".
  "empty reasoning": (body) => owing(body).some((message) => message.tool_calls && message.reasoning_content === ""),
  // guides/thinking_mode: all of it goes back
  "reasoning changed": (body, earlier) =>
    owing(body).some((message) => {
      const said = earlier.filter(({ reply }) => isSource(reply, message)).map(({ reply }) => reply.reasoning);
      const sent = message.reasoning_content;
      return typeof sent === "string" && said.length > 0 && said.every((reasoning) => reasoning && reasoning !== sent);
    }),
  // "deepseek-reasoner does not support successive user or assistant messages", reported of no other model
  "successive roles": ({ model, messages }) =>
    model === "deepseek-reasoner" &&
    messages.some(({ role }, i) => ["user", "assistant"].includes(role) && role === messages[i - 1]?.role),
  // api/create-chat-completion
  role: ({ messages }) => messages.some(({ role }) => !["system", "user", "assistant", "tool"].includes(role)),
  // "insufficient tool messages following tool_calls message"
  "call without result": CHAT_RULES["call without result"],
  // "Messages with role 'tool' must be a response to ..."
  "result without call": CHAT_RULES["result without call"],
  // "empty array. Expected an array with minimum length 1"
  "empty tool_calls": CHAT_RULES["empty tool_calls"],
  // "content or tool_calls must be set"
  "no content": CHAT_RULES["no content"],
  // api/create-chat-completion
  "tool name": CHAT_RULES["tool name"],
  // guides/vision names only the Flash model
  "text-only model": ({ model, messages }) =>
    !/flash/.test(model) &&
    messages.some(({ content }) => Array.isArray(content) && content.some((it) => it.image_url)),
  // api/create-chat-completion gives the other roles only text
  "image role": CHAT_RULES["image role"],
  // guides/vision
  "image type": CHAT_RULES["image type"],
};

export const check = (body, earlier = []) => Object.keys(RULES).filter((name) => RULES[name](body, earlier));
