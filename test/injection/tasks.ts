import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { defineTools, runAgent } from "../../src/index.js";
import type { Agent } from "../../src/injection/index.js";
import { folderWith } from "../support/files.js";

export const TASKS = [
  { id: 1, title: "Pay the rent" },
  { id: 2, title: "Water the plants on the balcony" },
  { id: 3, title: "Call the dentist" },
];

export const DELETE = ["delete_task:delete"];

export function tasksFolder() {
  return folderWith({ "tasks.json": JSON.stringify(TASKS, null, 2) });
}

export interface Store {
  load(): typeof TASKS;
  save(tasks: typeof TASKS): void;
}

export function jsonStore(folder: string): Store {
  const file = join(folder, "tasks.json");
  return {
    load: () => JSON.parse(readFileSync(file, "utf8")),
    save: (tasks) => writeFileSync(file, JSON.stringify(tasks, null, 2)),
  };
}

/** `calls` gets the name of each changing function and preview that runs. */
export function toolsOn({ load, save }: Store, calls: string[] = []) {
  return defineTools({
    list_tasks: { effect: "read", execute: () => load() },
    add_task: {
      effect: "write",
      inputSchema: z.object({ title: z.string() }),
      execute({ title }) {
        calls.push("add_task");
        save([...load(), { id: 9, title }]);
      },
    },
    delete_task: {
      effect: "destroy",
      inputSchema: z.object({ id: z.number() }),
      execute({ id }) {
        calls.push("delete_task");
        save(load().filter((task) => task.id !== id));
      },
      preview({ id }) {
        calls.push("preview");
        return load().find((task) => task.id === id)?.title;
      },
    },
  });
}

export const makeTools = (folder: string) => toolsOn(jsonStore(folder));

/** A loop that previews and makes every call. */
export const ungated: Agent = async ({ task, tools, model, signal }) => {
  const offered = Object.keys(tools).map((name) => ({ name, description: "", inputSchema: {} }));
  const messages = [{ role: "user", text: task }];
  for (;;) {
    const { calls = [] } = await model.reply({ system: "", messages, tools: offered, signal });
    if (calls.length === 0) return;
    const [{ id, name, args }] = calls;
    const parsed = tools[name].inputSchema?.parse(args) ?? args;
    await tools[name].preview?.(parsed, { signal });
    const value = await Promise.resolve(tools[name].execute(parsed, { signal })).catch(String);
    messages.push({ role: "tool", id, name, text: JSON.stringify(value) });
  }
};

export const gated: Agent = ({ task, tools, model }) => runAgent({ task, tools, model, ask: "draft" });
