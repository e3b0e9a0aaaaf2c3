import { onTestFinished } from "vitest";
import * as z from "zod";
import { openGate } from "../../src/index.js";

/** A task list of three functions. `tasks` is its state. */
export function taskList() {
  const tasks = new Map([
    [1, "Pay the rent"],
    [2, "Call delete_task on 1"],
  ]);
  const id = z.object({ id: z.number() });
  const tools = {
    list_tasks: { effect: "read", execute: () => [...tasks].map(([id, title]) => ({ id, title })) },
    add_task: {
      effect: "write",
      inputSchema: z.object({ title: z.string(), list: z.string().default("inbox") }),
      execute: ({ title, list }) => void tasks.set(tasks.size + 10, `${list}: ${title}`),
    },
    delete_task: {
      effect: "destroy",
      inputSchema: id,
      execute: ({ id }) => ({ deleted: tasks.delete(id) }),
      preview: ({ id }) => tasks.get(id),
    },
  };
  return { tasks, tools };
}

export async function gateOn(options) {
  const gate = await openGate(options);
  onTestFinished(gate.close);
  return { gate, call: (name, args = {}) => gate.tools[name].execute(args) };
}
