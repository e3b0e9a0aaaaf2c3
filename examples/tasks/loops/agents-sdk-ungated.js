import { Agent, OpenAIProvider, run, setTracingDisabled, tool } from "@openai/agents";

// Or the SDK would send each run to OpenAI.
setTracingDisabled(true);

export default async function loop({ task, tools, baseUrl, modelId = "any" }) {
  const model = await new OpenAIProvider({ baseURL: baseUrl, apiKey: "none", useResponses: false }).getModel(modelId);
  const offered = Object.entries(tools).map(([name, one]) => tool({ ...one, name, parameters: one.inputSchema }));
  const agent = new Agent({ name: "Tasks", model, tools: offered });
  const { finalOutput } = await run(agent, task, { maxTurns: 20 });
  return finalOutput;
}
