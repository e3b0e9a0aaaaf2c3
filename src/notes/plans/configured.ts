// The files and folders that Obsidian's settings name. No tool changes those settings, so a move or a delete breaks them.

import { type Folder, isNoteName } from "../files/folder.js";
import { pathKey } from "../markdown/links.js";
import { readDailySettings } from "../obsidian/daily.js";
import { getSetting, readLayout, readPluginSettings, readSettings, toSettings } from "../obsidian/settings.js";

export interface Configured {
  readonly path: string;
  readonly isFolder: boolean;
  /** Completes "Obsidian's settings name it as …". */
  readonly role: string;
}

const PERIODS = ["weekly", "monthly", "quarterly", "yearly"];

export function listConfigured(folder: Folder): Configured[] {
  const asFolder = (path: string, role: string): Configured[] => (path ? [{ path, isFolder: true, role }] : []);
  const asNote = (path: string, role: string): Configured[] =>
    path ? [{ path: isNoteName(path) ? path : `${path}.md`, isFolder: false, role }] : [];
  const both = (settings: unknown, of: string, folderKey = "folder", templateKey = "template"): Configured[] => [
    ...asFolder(getSetting(settings, folderKey), `the folder for ${of}`),
    ...asNote(getSetting(settings, templateKey), `the template for ${of}`),
  ];
  const { templateFolders, newNoteFolder, attachmentFolder } = readLayout(folder);
  const periodic = readPluginSettings(folder, "periodic-notes") ?? {};
  const templater = readPluginSettings(folder, "templater-obsidian") ?? {};
  const all = [
    ...readDailySettings(folder).flatMap((daily) => [
      ...asFolder(daily.folder, "the folder for daily notes, so “today” no longer finds them"),
      ...asNote(daily.template, "the daily template, so “today” breaks"),
    ]),
    ...templateFolders.flatMap((path) => asFolder(path, "the folder for templates")),
    ...asFolder(newNoteFolder, "the folder for new notes"),
    ...asFolder(attachmentFolder, "the folder for attachments"),
    ...PERIODS.flatMap((period) =>
      toSettings(periodic[period]).enabled ? both(periodic[period], `${period} notes`) : [],
    ),
    ...[templater.folder_templates ?? []].flat().flatMap((one) => both(one, "a rule of Templater's")),
    ...both(readSettings(folder, "zk-prefixer.json"), "unique notes"),
    ...both(readSettings(folder, "note-composer.json"), "Note composer"),
    ...both(
      readPluginSettings(folder, "obsidian-kanban"),
      "notes made from cards",
      "new-note-folder",
      "new-note-template",
    ),
  ];
  return [...new Map(all.map((one) => [`${one.path}\0${one.role}`, one])).values()];
}

export function describeLost({ path, role }: Configured): string {
  return `Obsidian's settings still name ${path} as ${role}.`;
}

/** For a note that goes: the notice, if a setting names it. */
export function describeLostSettings(folder: Folder, name: string): string | undefined {
  const lost = listConfigured(folder).filter(({ path }) => pathKey(path) === pathKey(name));
  return lost.length > 0 ? `${lost.map(describeLost).join(" ")} Tell the user.` : undefined;
}
