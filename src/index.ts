export type { Effect } from "./gate/call.js";
export type { Verdict } from "./gate/gate.js";
export { chooseModel } from "./models/choose.js";
export { fooledModel } from "./models/fooled.js";
export type { Image, Message, Model, ModelCall, ModelRequest, ModelTool, Reply, Usage } from "./models/model.js";
export { type ScriptTurn, scriptedModel } from "./models/scripted.js";
export { type ApprovalRequest, type RunOptions, type RunResult, runAgent } from "./run-agent.js";
export { HoldfastError } from "./system/error.js";
export type { Step, TraceLine } from "./trace/lines.js";
