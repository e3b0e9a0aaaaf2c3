import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { openGate } from "holdfast";

export default async function loop({ task, tools, baseUrl, modelId = "any" }) {
  const model = createOpenAICompatible({ name: "local", baseURL: baseUrl })(modelId);
  const options = { model, prompt: task, stopWhen: stepCountIs(20) };
  const gate = await openGate({ task, tools });
  const { text } = await generateText({ ...options, tools: gate.tools }).finally(gate.close);
  return text;
}
