import { runAgent } from "holdfast";

export default async function loop({ task, tools, baseUrl, modelId = "any" }) {
  const { answer, message } = await runAgent({ task, tools, model: `openai-compatible:${modelId}`, baseUrl });
  return answer ?? message;
}
