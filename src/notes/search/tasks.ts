// The tasks of each note, kept until it changes, so that a list's next page does not read every note again.

import { parseTasks, type Task, type TaskSettings } from "../markdown/tasks.js";
import { type Entry, type Inventory, UNINDEXED } from "./inventory.js";

/** `marks` are the plugin's states by which they were read. */
const parsed = new WeakMap<Entry, { readonly marks: string; readonly tasks: readonly Task[] }>();

export function makeTaskReader(inventory: Inventory, plugin?: TaskSettings): (entry: Entry) => readonly Task[] {
  const marks = JSON.stringify([...(plugin?.states ?? [])]);
  const mayHoldTasks = inventory.index?.findSlots('"mayHoldTasks":true');
  return (entry) => {
    if (entry.slot !== UNINDEXED && !mayHoldTasks?.has(entry.slot)) return [];
    const known = parsed.get(entry);
    if (known?.marks === marks) return known.tasks;
    const text = inventory.readText(entry.name);
    if (text === undefined) return [];
    // The copy lets go of the note's whole text, which V8 would keep alive behind each slice of it.
    const tasks = structuredClone(parseTasks(text, plugin));
    parsed.set(entry, { marks, tasks });
    return tasks;
  };
}
