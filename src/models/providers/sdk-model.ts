// A model that the caller has made with the AI SDK, in any of its specifications.

import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3Message } from "@ai-sdk/provider";
import { errorMessage } from "../../system/error.js";
import { getField } from "../../system/fields.js";
import type { Model, SdkModel } from "../model.js";
import { DIALECTS, type Dialect } from "./dialects.js";
import { createReply } from "./exchange.js";
import { classifyFailure, Failure } from "./failure.js";
import type { StreamPart } from "./turn.js";

/** Its key, its address and its settings are the caller's. The history, the retries and the checks are as for any model. */
export function sdkModel(given: SdkModel): Model {
  const { specificationVersion: version, provider, modelId: id } = given;
  const name = `${provider}:${id}`;
  const family = (["anthropic", "openai", "google"] as const).find((one) => provider.split(".").includes(one));
  const { callId, bindsReasoning, toolOptions, maxTools, roundsNumbers, refusedImageType }: Dialect = family
    ? DIALECTS[family]
    : {};
  const takesImagesApart = version === "v2" || !family || provider === "openai.chat";
  const reply = createReply({
    name,
    id,
    dialect: { callId, bindsReasoning, toolOptions, maxTools, roundsNumbers, refusedImageType, takesImagesApart },
    getFacts: () => ({}),
    async *stream(call) {
      const prompt = version === "v4" ? call.prompt.map(toVersion4) : call.prompt;
      const model = given as unknown as LanguageModelV3;
      for await (const part of await streamOrGenerate(model, { ...call, prompt }))
        yield version === "v2" && part.type === "finish" ? fromVersion2(part) : part;
    },
    classify(error) {
      // The SDK has refused to send it, as for want of a key, and would refuse again.
      const isUnsent =
        error instanceof Error &&
        !(error instanceof Failure) &&
        !/APICall|Gateway|JSONParse|TypeValidation|InvalidResponse/.test(error.name);
      return isUnsent && !error.cause ? new Failure("failed", { said: errorMessage(error) }) : classifyFailure(error);
    },
  });
  return { name, remote: true, reply };
}

/** The SDK's mock models, which callers test with, often do only one of the two. */
async function streamOrGenerate(
  model: LanguageModelV3,
  call: LanguageModelV3CallOptions,
): Promise<AsyncIterable<StreamPart> | StreamPart[]> {
  try {
    if (typeof model.doStream === "function") return (await model.doStream(call)).stream;
  } catch (error) {
    if (!/^not implemented/i.test(errorMessage(error))) throw error;
  }
  const { content, finishReason, usage } = await model.doGenerate(call);
  const parts = content.flatMap((part, index): StreamPart[] => {
    if (part.type !== "text" && part.type !== "reasoning") return part.type === "tool-call" ? [part] : [];
    return [
      { type: `${part.type}-delta`, id: String(index), delta: part.text, providerMetadata: part.providerMetadata },
    ];
  });
  return [...parts, { type: "finish", finishReason, usage }];
}

/** It has a plain word for the reason, and plain numbers for the tokens. */
function fromVersion2(finish: object): StreamPart {
  const count = (key: string): number | undefined => getField(finish, "usage", key) as number | undefined;
  const unified = getField(finish, "finishReason") as "stop" | "unknown";
  return {
    type: "finish",
    finishReason: { unified: unified === "unknown" ? "other" : unified, raw: undefined },
    usage: {
      inputTokens: { total: count("inputTokens"), cacheRead: count("cachedInputTokens") },
      outputTokens: { total: count("outputTokens") },
    },
  };
}

/** It says of each file's data what kind that is. */
function toVersion4(message: LanguageModelV3Message): LanguageModelV3Message {
  const convert = (part: { type: string; data?: unknown; output?: { type: string; value?: unknown } }): object => {
    if (part.type === "file" || part.type === "image-data")
      return { ...part, type: "file", data: { type: "data", data: part.data } };
    const { output } = part;
    return output?.type === "content"
      ? { ...part, output: { ...output, value: (output.value as []).map(convert) } }
      : part;
  };
  return message.role === "system"
    ? message
    : ({ ...message, content: message.content.map(convert) } as LanguageModelV3Message);
}
