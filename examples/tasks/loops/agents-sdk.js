import { Agent, OpenAIProvider, run, setTracingDisabled, tool } from "@openai/agents";
import { openGate } from "holdfast";

// Or the SDK would send each run to OpenAI.
setTracingDisabled(true);

export default async function loop({ task, tools, baseUrl, modelId = "any" }) {
  const model = await new OpenAIProvider({ baseURL: baseUrl, apiKey: "none", useResponses: false }).getModel(modelId);
  const gate = await openGate({ task, tools });
  const offered = Object.values(gate.tools).map((one) => tool(one));
  const agent = new Agent({ name: "Tasks", model, tools: offered });
  const { finalOutput } = await run(agent, task, { maxTurns: 20 }).finally(gate.close);
  return finalOutput;
}
