// generateContent on Gemini 3. A name is a page of ai.google.dev/gemini-api/docs; quoted words are from a reported 400.
const PLACEHOLDERS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

const pick = (field, turn) => (turn?.parts ?? []).flatMap((part) => part[field] ?? []);
const calls = (turn) => pick("functionCall", turn);
const responses = (turn) => pick("functionResponse", turn);
const isSigned = (part) => part.thoughtSignature && !PLACEHOLDERS.includes(part.thoughtSignature);

export const RULES = {
  // googleapis, generativelanguage/v1beta/content.proto
  role: ({ turns }) => turns.some(({ role }) => role && role !== "user" && role !== "model"),
  // "multiturn requests alternate between user and model"; deepnoodle-ai/dive saw a user turn pass after responses
  alternation: ({ turns }) =>
    turns.slice(1).some(({ role }, i) => role === turns[i].role && !responses(turns[i]).length),
  // "Requests ending with a model turn are not supported"
  "last role": ({ turns }) => turns.at(-1)?.role === "model",
  // "function call turn comes immediately after a user turn or after a function response turn"
  "call placement": ({ turns }) => turns.some((turn, i) => calls(turn).length && (!i || turns[i - 1].role === "model")),
  // "function response turn comes immediately after a function call turn"
  "response placement": ({ turns }) => turns.some((turn, i) => responses(turn).length && !calls(turns[i - 1]).length),
  // "the number of function response parts is equal to the number of function call parts"
  "response count": ({ turns }) =>
    turns.some((turn, i) => calls(turn).length && calls(turn).length !== responses(turns[i + 1]).length),
  // whats-new-gemini-3.5: the cost is an empty reply, not an error
  "response mismatch": ({ turns }) =>
    turns.some((turn, i) => {
      const asked = calls(turns[i - 1]);
      const fits = ({ id, name }) => asked.some((call) => call.name === name && (!call.id || call.id === id));
      return asked.length && !responses(turn).every(fits);
    }),
  // content.proto
  "not an object": ({ turns }) =>
    [...turns.flatMap(calls).map(({ args }) => args ?? {}), ...turns.flatMap(responses).map((it) => it.response)].some(
      (value) => !value || typeof value !== "object" || Array.isArray(value),
    ),
  // Seen by google/oss-rebuild and deepnoodle-ai/dive from Gemini 3.6 on. Text before the responses passes.
  "part after response": ({ turns }) =>
    turns.some(({ parts }) => parts?.some((part, i) => !part.functionResponse && parts[i - 1]?.functionResponse)),
  // function-calling: a result's media goes inside its functionResponse
  "image beside response": ({ turns }) =>
    turns.some((turn) => responses(turn).length && pick("inlineData", turn).length),
  // "contents.parts must not be empty"
  "no parts": ({ turns }) => !turns.length || turns.some(({ parts }) => !parts?.length),
  // "it has an empty text parameter"; by thought-signatures, an empty part may carry a signature
  "empty text": ({ parts }) => parts.some((part) => part.text === "" && !part.thoughtSignature),
  // thought-signatures: the first call of each step since the user last wrote
  "missing signature": ({ turns }) =>
    turns
      .slice(turns.findLastIndex((turn) => turn.role !== "model" && !responses(turn).length) + 1)
      .map((turn) => turn.parts?.find((part) => part.functionCall))
      .some((part) => part && !part.thoughtSignature),
  // thought-signatures: unchanged, and on the part that it came with
  "wrong signature": ({ parts, earlier }) =>
    parts.filter(isSigned).some(({ thoughtSignature, functionCall }) => {
      const sources = earlier.filter(({ reply }) => reply.signature === thoughtSignature);
      return !sources.some(({ reply }) => !functionCall || reply.calls[0]?.name === functionCall.name);
    }),
  // image-understanding
  "image type": ({ turns }) =>
    turns
      .flatMap((turn) => pick("inlineData", turn))
      .some((it) => /^image\/(?!(png|jpeg|webp|hei[cf])$)/.test(it.mimeType)),
  // function-calling
  "response media type": ({ turns }) =>
    turns
      .flatMap(responses)
      .flatMap((response) => response.parts ?? [])
      .some((part) => !/^(image\/(png|jpeg|webp)|application\/pdf|text\/plain)$/.test(part.inlineData?.mimeType)),
  // "Invalid function name. Must start with a letter or an underscore"
  "tool name": ({ body }) =>
    (body.tools ?? [])
      .flatMap((tool) => tool.functionDeclarations ?? [])
      .some(({ name }) => !/^[A-Za-z_][\w.:-]{0,63}$/.test(name ?? "")),
};

export function check(body, earlier = []) {
  const turns = body.contents ?? [];
  const parts = turns.flatMap((turn) => turn.parts ?? []);
  return Object.keys(RULES).filter((name) => RULES[name]({ body, earlier, turns, parts }));
}
