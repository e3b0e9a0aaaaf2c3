// Whatever one of Mistral's open models refuses. A template is from llama.cpp's models/templates, a .py file from
// mistral-common's protocol/instruct.
import { toRounds } from "./openai.js";

const FIELDS = new Map([
  ["system", []],
  ["user", []],
  ["assistant", ["tool_calls", "prefix"]],
  ["tool", ["tool_call_id", "name"]],
]);
const hasCalls = (message) => message.tool_calls?.length > 0;
const calls = (messages) => messages.flatMap((message) => message.tool_calls ?? []);

export const RULES = {
  // The Nemo, Small 3.2 and Ministral 3 templates, which count neither results nor messages with calls
  alternation: ({ messages }) =>
    messages
      .filter((message) => message.role === "user" || (message.role === "assistant" && !hasCalls(message)))
      .some(({ role }, i) => role !== (i % 2 ? "assistant" : "user")),
  // The Nemo and Ministral 3 templates
  role: ({ messages }) => messages.some(({ role }, i) => !FIELDS.has(role) || (role === "system" && i > 0)),
  // validator.py before 1.11.1
  "user after tool": ({ messages }) =>
    messages.some(({ role }, i) => role === "user" && messages[i - 1]?.role === "tool"),
  // validator.py
  "last role": ({ messages }) => !["user", "tool"].includes(messages.at(-1)?.role) && !messages.at(-1)?.prefix,
  // validator.py
  "result count": ({ messages }) => toRounds(messages).some(({ asked, answered }) => asked.length !== answered.length),
  // validator.py, from tokenizer v11
  "result without call": ({ messages }) =>
    toRounds(messages).some(({ asked, answered }) => answered.some((id) => !asked.includes(id))),
  // validator.py, from tokenizer v11
  "repeated id": ({ messages }) =>
    toRounds(messages).some((round) => Object.values(round).some((ids) => new Set(ids).size < ids.length)),
  // validator.py; the Nemo and Small 3.2 templates check only the length
  "id pattern": ({ messages }) => calls(messages).some(({ id }) => !/^[A-Za-z0-9]{9}$/.test(id ?? "")),
  // validator.py, for past calls as well as tools
  "tool name": ({ messages, tools = [] }) =>
    [...tools, ...calls(messages)].some((one) => !/^[\w-]{1,64}$/.test(one.function?.name ?? "")),
  // validator.py, up to tokenizer v3 (Nemo); the Nemo and Small 3.2 templates drop the text
  "content with calls": ({ messages }) => messages.some((message) => hasCalls(message) && message.content?.length),
  // The Ministral 3 template
  "empty assistant": ({ messages }) =>
    messages.some((message) => message.role === "assistant" && !message.content?.length && !hasCalls(message)),
  // validator.py, before tokenizer v15
  "image role": ({ messages }) =>
    messages.some(
      ({ role, content }) => role !== "user" && Array.isArray(content) && content.some((it) => it.image_url),
    ),
  // messages.py, whose classes forbid extras as the hosted API does
  "unknown field": ({ messages }) =>
    messages.some(({ role, content: _, ...rest }) => Object.keys(rest).some((key) => !FIELDS.get(role)?.includes(key))),
};

export const check = (body, _earlier = []) => Object.keys(RULES).filter((name) => RULES[name](body));
