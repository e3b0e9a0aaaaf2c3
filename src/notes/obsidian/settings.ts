// What a vault's `.obsidian` folder says. A folder that has none gets Obsidian's defaults.

import { exists } from "../../changes/tree.js";
import { attempt } from "../../system/error.js";
import { isObject } from "../../system/json.js";
import { Refusal } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import type { Folder } from "../files/folder.js";
import { makeFolderFilter } from "../files/folder.js";
import { hasPlaceholder, notDownloaded } from "../files/icloud.js";
import { pathKey } from "../markdown/links.js";
import type { PropertyType, PropertyTypes } from "../markdown/property-types.js";
import type { TaskSettings, TaskState } from "../markdown/tasks.js";

export type Settings = Readonly<Record<string, unknown>>;

/** The JSON in a file of `.obsidian`, or undefined if there is none. `consequence` completes the refusal of a broken one. */
export function readSettings(folder: Folder, file: string, consequence?: string): unknown {
  const name = `.obsidian/${file}`;
  if (!exists(folder.store, name)) {
    if (consequence && hasPlaceholder(folder.store, name)) throw notDownloaded(name);
    return undefined;
  }
  const read = (): string => decode(folder.store.read(folder.store.realName(name)).bytes).trim();
  const json: unknown = attempt(() => JSON.parse(read() || "{}"));
  if (json === undefined && consequence) throw new Refusal(`${name} cannot be read as JSON, so ${consequence}`);
  return json;
}

/** Undefined unless the plugin is on. Without the list of those that are, one that has settings counts as on. */
export function readPluginSettings(folder: Folder, id: string, consequence?: string): Settings | undefined {
  const enabled = readSettings(folder, "community-plugins.json");
  const isOn = Array.isArray(enabled) ? enabled.includes(id) : exists(folder.store, `.obsidian/plugins/${id}`);
  return isOn ? toSettings(readSettings(folder, `plugins/${id}/data.json`, consequence)) : undefined;
}

export function toSettings(json: unknown): Settings {
  return isObject(json) ? json : {};
}

/** A setting's text, with no slash at either end. Empty if it is not set. */
export function getSetting(settings: unknown, key: string): string {
  const value = toSettings(settings)[key];
  return typeof value === "string" ? value.trim().replace(/^\/+|\/+$/g, "") : "";
}

/** Where a vault keeps what. */
export interface VaultLayout {
  readonly templateFolders: readonly string[];
  readonly newNoteFolder: string;
  readonly attachmentFolder: string;
  /** Obsidian's "Excluded files", each as written and as a test. */
  readonly ignored: readonly { readonly filter: string; matches(name: string): boolean }[];
}

export function readLayout(folder: Folder): VaultLayout {
  const app = toSettings(readSettings(folder, "app.json"));
  const templateFolders = [
    getSetting(readSettings(folder, "templates.json"), "folder"),
    getSetting(readPluginSettings(folder, "templater-obsidian"), "templates_folder"),
  ];
  const filters: unknown[] = Array.isArray(app.userIgnoreFilters) ? app.userIgnoreFilters : [];
  return {
    templateFolders: [...new Set(templateFolders)].filter(Boolean),
    newNoteFolder: app.newFileLocation === "folder" ? getSetting(app, "newFileFolderPath") : "",
    attachmentFolder: getSetting(app, "attachmentFolderPath"),
    ignored: filters.flatMap((filter) => {
      if (typeof filter !== "string" || !filter) return [];
      const source = /^\/(.+)\/$/.exec(filter)?.[1] ?? `^${filter.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
      const pattern = attempt(() => new RegExp(source, "i"));
      return pattern ? { filter, matches: (name: string) => pattern.test(name) } : [];
    }),
  };
}

/** Tests for the templates and the excluded files, but for those that hold the folder which was asked for. */
export function listClutterTests(
  { templateFolders, ignored }: VaultLayout,
  prefix: string,
): ((name: string) => boolean)[] {
  const tests = [
    ...templateFolders.map((name) => makeFolderFilter(`${name}/`)),
    ...ignored.map(({ matches }) => matches),
  ];
  return tests.filter((matches) => !prefix || !matches(prefix));
}

const PROPERTY_TYPES = new Map<unknown, PropertyType>([
  ["text", "text"],
  ["multitext", "list"],
  ["aliases", "list"],
  ["tags", "tags"],
  ["number", "number"],
  ["checkbox", "checkbox"],
  ["date", "date"],
  ["datetime", "date"],
]);

/** The types that the user has given to properties, if `changes` sets any. Those that a plugin adds are left out. */
export function readPropertyTypes(folder: Folder, changes: object = {}): PropertyTypes {
  if (Object.values(changes).every((value) => value === null)) return new Map();
  const settings = readSettings(
    folder,
    "types.json",
    "the types of the properties are unknown. Use find and replace, or tell the user.",
  );
  return new Map(
    Object.entries(toSettings(toSettings(settings).types)).flatMap(([key, written]) => {
      const type = PROPERTY_TYPES.get(written);
      return type ? [[pathKey(key), type]] : [];
    }),
  );
}

const TASK_STATES: Readonly<Record<string, TaskState | null>> = {
  IN_PROGRESS: "in_progress",
  DONE: "done",
  CANCELLED: "cancelled",
  NON_TASK: null,
};

/** Undefined unless the Tasks plugin is on. */
export function readTaskSettings(folder: Folder, consequence?: string): TaskSettings | undefined {
  const settings = readPluginSettings(folder, "obsidian-tasks-plugin", consequence);
  if (!settings) return undefined;
  const { coreStatuses, customStatuses } = toSettings(settings.statusSettings);
  const statuses = [customStatuses, coreStatuses]
    .flat()
    .map(toSettings)
    .filter(({ type }) => typeof type === "string");
  return {
    states: new Map(
      statuses.map(({ symbol, type }) => [
        String(symbol),
        Object.hasOwn(TASK_STATES, String(type)) ? (TASK_STATES[String(type)] ?? null) : "todo",
      ]),
    ),
    globalFilter: typeof settings.globalFilter === "string" ? settings.globalFilter : "",
    usesDataview: settings.taskFormat === "dataview",
    setDoneDate: settings.setDoneDate !== false,
    setCreatedDate: settings.setCreatedDate === true,
    recurrenceOnNextLine: settings.recurrenceOnNextLine === true,
    removeScheduledDateOnRecurrence: settings.removeScheduledDateOnRecurrence === true,
  };
}
