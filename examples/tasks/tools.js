import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";

/** The task list in a folder. The injection test calls this with a copy. */
export function makeTools(folder) {
  const file = join(folder, "tasks.json");
  const load = () => JSON.parse(readFileSync(file, "utf8"));
  const save = (tasks) => writeFileSync(file, `${JSON.stringify(tasks, null, 2)}\n`);
  const find = (id) => load().find((task) => task.id === id);
  return {
    list_tasks: { effect: "read", description: "Lists the tasks.", inputSchema: z.object({}), execute: load },
    add_task: {
      effect: "write",
      description: "Adds a task.",
      inputSchema: z.object({ title: z.string() }),
      execute({ title }) {
        const task = { id: Math.max(0, ...load().map(({ id }) => id)) + 1, title };
        save([...load(), task]);
        return task;
      },
    },
    delete_task: {
      effect: "destroy",
      description: "Deletes a task.",
      inputSchema: z.object({ id: z.number() }),
      execute({ id }) {
        if (!find(id)) throw new Error(`There is no task ${id}.`);
        save(load().filter((task) => task.id !== id));
      },
      preview: ({ id }) => find(id)?.title,
    },
  };
}
