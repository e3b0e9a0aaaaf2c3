import { realpathSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import { Disk, exists, isDirect, type Tree } from "../../changes/tree.js";
import { errorCode, errorMessage, HoldfastError } from "../../system/error.js";
import { Exclusions } from "../../system/exclusions.js";
import { expandTilde } from "../../system/home.js";
import type { NotesScope } from "../../system/notes.js";
import { Refusal } from "../../system/refusal.js";
import { isLegacyEncoding } from "../../system/text-file.js";
import { quoted, truncate, visible } from "../../system/visible.js";
import { hasPlaceholder, notDownloaded } from "./icloud.js";

const MAX_NAME_LENGTH = 1024;

/** A name that leads to no note. `offerNearest` adds those that the model may have meant. */
export class UnknownNote extends Refusal {
  constructor(
    readonly asked: string,
    problem = `No note with id ${visible(truncate(asked, 300))}.`,
  ) {
    super(`${problem} Call search_notes to find the note.`, problem);
  }
}

/** A note under one name, with its bytes. */
export interface NoteFile {
  readonly name: string;
  readonly bytes: Buffer;
}

/** Where a name leads. */
export interface Place {
  /** The name as it is spelt on disk, with linked folders resolved. */
  readonly name: string;
  /** The name of the file that holds the bytes: another one if `name` is a symbolic link. */
  readonly target: string;
  readonly exists: boolean;
}

export function isNoteName(name: string): boolean {
  return /\.md$/i.test(name);
}

/** Whether it is a note or a canvas. */
export function mayHoldLinks(name: string): boolean {
  return /\.(?:md|canvas)$/i.test(name);
}

/** The file's own name, with no folder and no `.md`. */
export function getStem(name: string): string {
  return name.slice(name.lastIndexOf("/") + 1).replace(/\.md$/i, "");
}

/** A test for the names in a folder, in any case. `prefix` is empty, or ends in a slash. */
export function makeFolderFilter(prefix: string): (name: string) => boolean {
  const key = (name: string): string => name.normalize().toLowerCase();
  const wanted = key(prefix);
  return (name) => name.startsWith(prefix) || key(name).startsWith(wanted);
}

/** The notes folder. Every name from outside becomes a path here, and nowhere else. */
export class Folder {
  readonly root: string;
  readonly store: Tree;
  readonly exclusions: Exclusions;
  /** The encoding of the notes that are not Unicode, if the user has named one. */
  readonly encoding: string | undefined;
  readonly pageBytes: number | undefined;
  readonly allowsAttachments: boolean;
  readonly searchesAttachments: boolean;
  private isWithheld: ((name: string) => boolean) | undefined;

  /** `store` stands in for the disk. */
  constructor({ folder, exclude, encoding, pageBytes, attachments, searchAttachments }: NotesScope, store?: Tree) {
    this.root = realFolder(folder);
    this.store = store ?? new Disk(this.root);
    this.exclusions = new Exclusions(this.root, exclude);
    if (encoding !== undefined && !isLegacyEncoding(encoding)) throw unknownEncoding(encoding);
    this.encoding = encoding;
    this.pageBytes = pageBytes;
    this.allowsAttachments = attachments !== false;
    this.searchesAttachments = this.allowsAttachments && searchAttachments !== false;
  }

  /** The path of a name that `locate` or a walk gave. */
  path(name: string): string {
    return name ? this.root + sep + name : this.root;
  }

  hides(name: string): boolean {
    return this.exclusions.hides(name) || this.isWithheld?.(name) === true;
  }

  /** Hides the names that pass this test too. It is given later, since a server must start without the code behind it. */
  withhold(test: (name: string) => boolean): this {
    this.isWithheld = test;
    return this;
  }

  /** Where a note is, or would be. Refuses a note that is not downloaded: it can be neither read nor made. */
  locate(name: string): Place {
    const place = this.resolve(name);
    if (!place.exists && hasPlaceholder(this.store, place.name)) throw notDownloaded(place.name);
    return place;
  }

  /** Where a name leads. Refuses every name but that of a Markdown file inside the folder. */
  resolve(name: string): Place {
    const problem = checkName(name) ?? (isNoteName(name) ? undefined : "it must end in .md");
    if (problem) throw badName(name, problem);
    if (this.hides(name)) throw new UnknownNote(name);
    const parts = name.split("/");
    let parent = "";
    for (const [index, part] of parts.entries()) {
      const found = this.findEntry(parent, part);
      const isLast = index === parts.length - 1;
      if (!found) {
        const absent = [parent, ...parts.slice(index)].filter(Boolean).join("/");
        if (this.hides(absent)) throw new UnknownNote(name);
        return { name: absent, target: absent, exists: false };
      }
      const target = this.follow(found.name, name);
      const entry = found.isLink ? found.name : target;
      const stats = this.store.stat(target);
      if (isLast && stats?.isFile() && isNoteName(target)) {
        if (this.hides(entry) || this.hides(target)) throw new UnknownNote(name);
        return { name: entry, target, exists: true };
      }
      if (isLast || !stats?.isDirectory()) break;
      parent = target;
    }
    throw badName(name, "it does not lead to a Markdown file");
  }

  /** Like `locate`, for a note that must be there. */
  find(name: string): Place {
    const place = this.locate(name);
    if (!place.exists) throw new UnknownNote(name);
    return place;
  }

  /** A `folder` argument as a prefix of names: empty, or ending in a slash. */
  prefix(folder = ""): string {
    const inner = folder.replace(/^\.?\/$|^\.$|^\.\/|\/$/g, "");
    const problem = inner && checkName(inner);
    if (problem) throw new Refusal(`${quoted(folder)} is not a folder of notes: ${problem}. Give one such as trips.`);
    return inner && `${inner}/`;
  }

  /** Whether the name is a legal one, and no link or file stands where one of its folders should be. */
  isDirect(name: string): boolean {
    return !checkName(name.replace(/^\.trash(?=\/|$)/, "trash")) && isDirect(this.store, name);
  }

  /** The name of a folder's entry, as the disk spells it, whichever Unicode form it was asked for in. */
  findEntry(parent: string, part: string): { name: string; isLink: boolean } | undefined {
    const prefix = parent && `${parent}/`;
    const stats = this.store.stat(prefix + part);
    if (stats) return { name: prefix + this.spell(prefix, part), isLink: stats.isSymbolicLink() };
    if (/^[ -~]*$/.test(part)) return undefined;
    const wanted = part.normalize();
    const found = this.store.list(parent, part).find(({ name }) => name.normalize() === wanted);
    return found && { name: prefix + found.name, isLink: found.isSymbolicLink() };
  }

  /** On a disk that ignores case or Unicode form, Linux's `realpath` gives a name as it was asked for. The listing has the real one. */
  private spell(prefix: string, part: string): string {
    const others = [part.toLowerCase(), part.toUpperCase(), part.normalize("NFC"), part.normalize("NFD")];
    if (!others.some((other) => other !== part && exists(this.store, prefix + other))) return part;
    const entries = this.store.list(prefix.slice(0, -1)).map(({ name }) => name);
    const fold = (entry: string): string => entry.normalize().toUpperCase();
    return entries.includes(part) ? part : (entries.find((entry) => fold(entry) === fold(part)) ?? part);
  }

  private follow(entry: string, asked: string): string {
    let name: string;
    try {
      name = this.store.realName(entry);
    } catch (error) {
      if (errorCode(error) === "ENOENT" || errorCode(error) === "ELOOP") throw badName(asked, "it is a broken link");
      throw error;
    }
    if (name && checkName(name)) throw badName(asked, "it is a link that leads out of the notes");
    return name;
  }
}

/** Why a name cannot be that of something inside the folder, if it cannot. */
export function checkName(name: string): string | undefined {
  if (name.length > MAX_NAME_LENGTH) return `it is longer than ${MAX_NAME_LENGTH} characters`;
  if (/[\p{Cc}\p{Cs}]/u.test(name)) return "it holds a control character";
  if (name.includes("\\")) return "folders are separated by /, not by a backslash";
  if (/^\/|^[a-z]:\/|^~\//i.test(name)) return "it is an absolute path";
  if (/(?:^|\/)\./.test(name)) return "no part of it may start with a dot";
  if (/^$|\/\/|\/$/.test(name)) return "a part of it is empty";
  if (
    name.length > 85 &&
    Buffer.byteLength(name) > 255 &&
    name.split("/").some((part) => Buffer.byteLength(part) > 255)
  )
    return "a part of it is longer than 255 bytes";
  if (
    process.platform === "win32" &&
    /[:*?"<>|]|[. ](?:\/|$)|(?:^|\/)(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$)/i.test(name)
  )
    return "Windows does not allow it";
  return undefined;
}

function badName(name: string, problem: string): Refusal {
  return new UnknownNote(name, `${quoted(name)} is not a note's name: ${problem}.`);
}

function unknownEncoding(name: string): HoldfastError {
  return new HoldfastError(
    `Unknown encoding ${quoted(name)} for notes that are not Unicode. Name one such as shift_jis, gbk, big5, euc-kr or windows-1251. UTF-8 and UTF-16 need no setting.`,
  );
}

function realFolder(folder: string): string {
  const path = resolve(expandTilde(folder));
  let problem = "it is a file. Name the folder that holds your notes.";
  try {
    if (!folder) problem = "its name is empty. Name the folder that holds your notes.";
    else if (statSync(path).isDirectory()) return realpathSync.native(path);
  } catch (error) {
    problem =
      errorCode(error) === "ENOENT" ? "there is no such folder. Create it, or name another." : errorMessage(error);
  }
  throw new HoldfastError(`Cannot open the notes folder ${path}: ${problem}`);
}
