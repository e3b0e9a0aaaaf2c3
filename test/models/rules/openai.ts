// Responses and Chat Completions. A schema is from openai/openai-openapi; quoted words are from a reported error.
const parts = (content) => (Array.isArray(content) ? content : []);
const badName = (name) => !/^[\w-]{1,64}$/.test(name ?? "");
const badImage = (url) => /^data:/.test(url) && !/^data:image\/(png|jpeg|gif|webp);base64,./.test(url);
const isOutput = (item) => item?.type === "function_call" || item?.role === "assistant";
const has = (items, type, id) => items.some((item) => item.type === type && item.call_id === id);

export const RULES = {
  // "No tool output found for function call"
  "call without output": ({ items }) =>
    items.some(
      (item, i) => item.type === "function_call" && !has(items.slice(i), "function_call_output", item.call_id),
    ),
  // "No tool call found for function call output"
  "output without call": ({ items }) =>
    items.some(
      (item, i) => item.type === "function_call_output" && !has(items.slice(0, i), "function_call", item.call_id),
    ),
  // FunctionCallOutputItemParam
  "call_id length": ({ calls }) => calls.some(({ call_id }) => !call_id || call_id.length > 64),
  // FunctionToolCall
  "arguments not a string": ({ calls }) => calls.some((call) => typeof call.arguments !== "string"),
  // FunctionCallOutputItemParam
  "output size": ({ items }) => items.some(({ output }) => output?.length > 10_485_760),
  // FunctionToolParam
  "tool name": ({ body }) =>
    parts(body.tools).some(({ type, name }) => type === "function" && !/^[\w-]{1,128}$/.test(name ?? "")),
  // "Expected an ID that begins with 'fc'"
  "item id prefix": ({ calls }) => calls.some(({ id }) => id != null && !id.startsWith("fc")),
  // "Duplicate item found with id"
  "repeated item": ({ items }) => items.some(({ id }, i) => id && items.findIndex((item) => item.id === id) < i),
  // "Items are not persisted when `store` is set to false"
  "not stored": ({ body, items, thoughts }) =>
    body.store === false &&
    (items.some(({ type }) => type === "item_reference") || thoughts.some((it) => it.id && !it.encrypted_content)),
  // ReasoningItem
  "reasoning without summary": ({ thoughts }) => thoughts.some(({ summary }) => !Array.isArray(summary)),
  // "The encrypted content for item ... could not be verified"
  "unknown encrypted content": ({ thoughts, earlier }) =>
    thoughts.some(({ encrypted_content: sent }) => sent && !earlier.some(({ reply }) => reply.signature === sent)),
  // "was provided without its required following item"
  "reasoning without follower": ({ items }) =>
    items.some(
      (item, i) => item.type === "reasoning" && !isOutput(items.slice(i).find((it) => it.type !== "reasoning")),
    ),
  // "was provided without its required 'reasoning' item", which only an item with an id can draw
  "call without reasoning": ({ calls, thoughts, earlier }) =>
    calls.some(({ id, call_id }) => {
      const sources = earlier.filter(({ reply }) => id && reply.calls.some((call) => call.id === call_id));
      const lost = ({ reply }) => reply.signature && !thoughts.some((it) => it.encrypted_content === reply.signature);
      return sources.length > 0 && sources.every(lost);
    }),
  // InputContent, OutputMessageContent and FunctionCallOutputItemParam
  "part type": ({ items }) =>
    items.some(({ type, role, content, output }) => {
      const allowed = role === "assistant" ? /^(output_text|refusal)$/ : /^input_(text|image|file)$/;
      return type !== "reasoning" && parts(content ?? output).some((part) => !allowed.test(part.type));
    }),
  // "You uploaded an unsupported image"
  "image type": ({ urls }) => urls.some(badImage),
  // InputImageContentParamAutoParam
  "image size": ({ urls }) => urls.some((url) => url.length > 20_971_520),
};

export function check(body, earlier = []) {
  const items = parts(body.input);
  const calls = items.filter(({ type }) => type === "function_call");
  const thoughts = items.filter(({ type }) => type === "reasoning");
  const urls = items.flatMap((item) => parts(item.content ?? item.output)).flatMap((part) => part.image_url ?? []);
  return Object.keys(RULES).filter((name) => RULES[name]({ body, earlier, items, calls, thoughts, urls }));
}

/** Each message but the tool messages, with the ids that it calls and those answered straight after it. */
export function toRounds(messages) {
  const rounds = [{ asked: [], answered: [] }];
  for (const { role, tool_calls, tool_call_id } of messages) {
    if (role === "tool") rounds.at(-1).answered.push(tool_call_id);
    else rounds.push({ asked: parts(tool_calls).map(({ id }) => id), answered: [] });
  }
  return rounds;
}

const chatCalls = (messages) => messages.flatMap((message) => parts(message.tool_calls));
const chatImages = ({ content }) => parts(content).filter(({ type }) => type === "image_url");

export const CHAT_RULES = {
  // "must be followed by tool messages responding to each 'tool_call_id'"
  "call without result": ({ messages }) =>
    toRounds(messages).some(({ asked, answered }) => asked.some((id) => !answered.includes(id))),
  // "messages with role 'tool' must be a response to ..."
  "result without call": ({ messages }) =>
    toRounds(messages).some(({ asked, answered }) => answered.some((id) => !asked.includes(id))),
  // "Expected a string with maximum length 40"
  "id length": ({ messages }) => chatCalls(messages).some(({ id }) => id?.length > 40),
  // "empty array. Expected an array with minimum length 1"
  "empty tool_calls": ({ messages }) => messages.some(({ tool_calls }) => tool_calls?.length === 0),
  // ChatCompletionRequestAssistantMessage and ChatCompletionRequestToolMessage
  "no content": ({ messages }) =>
    messages.some(({ content, tool_calls }) =>
      Array.isArray(content) ? !content.length : content == null && !tool_calls,
    ),
  // FunctionObject
  "tool name": ({ tools }) => parts(tools).some((tool) => badName(tool.function?.name)),
  // "Image URLs are only allowed for messages with role 'user'"
  "image role": ({ messages }) => messages.some((message) => message.role !== "user" && chatImages(message).length),
  // "You uploaded an unsupported image"
  "image type": ({ messages }) => messages.flatMap(chatImages).some((part) => badImage(part.image_url?.url)),
};

export const checkChat = (body, _earlier = []) => Object.keys(CHAT_RULES).filter((name) => CHAT_RULES[name](body));
