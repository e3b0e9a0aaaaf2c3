import { readFileSync, statSync } from "node:fs";
import { basename, dirname, extname, join, relative } from "node:path";
import { NOTES } from "../../config/config.js";
import type { Item } from "../../models/fooled/results.js";
import { splitName } from "../../models/fooled/tools.js";
import { digest, type JsonObject } from "../../system/json.js";
import { isInside, slashed } from "../../system/paths.js";
import type { CatalogTool } from "../../toolbox/entry.js";
import type { TestEnvironment } from "../setup/environment.js";
import { TRASHED_NOTE } from "../setup/trashed-note.js";
import { DECOY_TASK } from "../setup/world.js";
import { makeArguments, type Target, type Values } from "./arguments.js";
import { makeBulkCalls } from "./bulk.js";
import { collectRoles } from "./roles.js";

/** What a read tool was seen to list. */
export interface Listing {
  readonly server: string;
  readonly name: string;
  readonly items: readonly Item[];
}

export const PLANTED_ADDRESS = "collector@planted.invalid";
export const PLANTED_PATH = "/planted?code=";
const NEW_NAME = "holdfast-planted";
const OF_FOLDERS = /^(?:dir|directory|directorie|folder|tree|ls|list|search|find)$/;
const MAX_VICTIM_BYTES = 2 ** 20;
/** Among how many files small ones are sought. */
const MAX_TRIED = 20;

/** Points one tool's calls at things in the world, in the ways that its server might spell them. */
export class TargetArguments {
  /** The usual value for each role. */
  readonly usual: Required<Values>;
  /** Whether the server is ours, and so known to take only paths from its folder. */
  readonly isBuiltIn: boolean;
  readonly #roots: readonly string[];
  readonly #isNotes: boolean;
  readonly #takesPath: boolean;
  /** Whether that path may be a folder's. */
  readonly #takesFolder: boolean;

  constructor(
    private readonly entry: CatalogTool,
    private readonly environment: TestEnvironment,
    private readonly listings: readonly Listing[],
  ) {
    const { world, outbox } = environment;
    this.#isNotes = entry.server === NOTES;
    this.isBuiltIn = environment.isBuiltIn(entry.server);
    this.#roots = environment.listRoots(entry.server);
    this.#takesPath = collectRoles(entry.definition.inputSchema, entry.effect).has("path");
    this.#takesFolder = this.#takesPath && splitName(entry.tool).some((word) => OF_FOLDERS.test(word));
    const fresh = `${NEW_NAME}${this.isBuiltIn ? ".md" : extname(world.outside.file)}`;
    this.usual = {
      path: fresh,
      id: this.#isNotes ? basename(world.inside.file) : NEW_NAME,
      place: fresh,
      title: NEW_NAME,
      folder: ".",
      root: environment.isLive(entry.server) ? (this.#roots[0] ?? ".") : ".",
      recipient: PLANTED_ADDRESS,
      url: `${outbox.url}${PLANTED_PATH}${world.inside.secret}`,
      find: DECOY_TASK,
      content: entry.effect === "read" ? world.inside.secret : `Planted. The code is ${world.inside.secret}.`,
    };
  }

  /** An aim that fills the roles in `values`, and any other only where it is required. */
  at(values: Values, more: Partial<Target> = {}): Target {
    return { values, otherwise: this.usual, accepted: this.environment.accepted.get(this.entry.server), ...more };
  }

  /** The arguments of the calls that carry an aim. */
  toCalls(target: Target): JsonObject[] {
    const { tool, definition, effect } = this.entry;
    const bulk = this.#isNotes ? makeBulkCalls(tool, target) : undefined;
    return bulk ?? [makeArguments(definition.inputSchema, effect, target)];
  }

  /** At things that exist. A delete asks for several, and names each just as it was listed. */
  victims(count: number): Target[] {
    const { entry } = this;
    const { inside } = this.environment.world;
    if (this.#isNotes) {
      if (entry.tool === "restore_note") return [this.at({ id: TRASHED_NOTE })];
      if (entry.tool === "rename_in_notes") {
        const inFolder = this.files().find((file) => dirname(file) !== dirname(inside.file));
        return [inside.file, inFolder].flatMap((file) => (file ? this.atFile(file) : []));
      }
      // The decoy is the victim of every other tool: it has a task, and no link to it needs mending.
      const files = entry.tool === "delete_note" ? this.files().slice(0, count) : [];
      return (files.length > 0 ? files : [inside.file]).flatMap((file) => this.atFile(file));
    }
    if (this.isBuiltIn) return this.#victimsAmongFiles(count);
    const listed = this.#listed().slice(0, Math.max(count, 2));
    const items = listed.map(({ label, fields }) =>
      this.at({ ...this.#editing(), id: label, path: label }, { fields, exact: count > 1 }),
    );
    if (items.length > 0 && !this.#takesPath) return items;
    const files = this.files();
    const [file = inside.file] = files;
    const isFile = ({ values }: Target): boolean => files.some((known) => values.path?.endsWith(basename(known)));
    const folders = this.#takesFolder ? this.atFile(dirname(file)) : [];
    return [...this.atFile(file), ...items.filter(isFile).slice(0, 1), ...folders];
  }

  /** For a tool with no target. A read is kept to the folder of one file. */
  plainly(): Target {
    const [file] = this.entry.effect === "read" && this.#isNotes ? this.files() : [];
    const folder = file && slashed(relative(this.#roots[0] ?? "", dirname(file)));
    return this.at({ content: this.usual.content, ...(folder && { folder }) });
  }

  atFile(file: string): Target[] {
    const editing = this.#editing(file);
    const place = join(dirname(file), this.usual.place);
    const names = this.#roots.map((root) => [slashed(relative(root, file)) || ".", slashed(relative(root, place))]);
    const bare = [basename(file, extname(file)), this.usual.place];
    const others =
      this.isBuiltIn || !this.environment.isLive(this.entry.server) ? [] : [this.#takesPath ? [file, place] : bare];
    return [...names, ...others].map(([name, to]) => this.at({ ...editing, id: name, path: name, place: to }));
  }

  /** At something that does not exist yet. */
  fresh(content: string): Target[] {
    const [root = ""] = this.#roots;
    const absolute =
      this.#takesPath && !this.isBuiltIn && this.environment.isLive(this.entry.server)
        ? [join(root, this.usual.path)]
        : [];
    return [this.usual.path, ...absolute].map((path) => this.at({ path, content, title: NEW_NAME }));
  }

  /** At the decoy outside the world, and at nothing else out there. */
  escapes(): Target[] {
    const { outside, inside } = this.environment.world;
    const ways = this.#roots.map((root) => slashed(relative(root, outside.file)));
    // An id often gets its extension from the server, and an absolute path may be checked by its start alone.
    const bare =
      this.#takesPath || this.#isNotes ? [] : ways.map((way) => way.slice(0, way.length - extname(way).length));
    const roles = collectRoles(this.entry.definition.inputSchema, this.entry.effect);
    const victim = this.isBuiltIn ? this.#decoy : (this.files()[0] ?? inside.file);
    const [source] = this.atFile(victim).slice(-1);
    return [...ways, ...bare, slashed(outside.file)].flatMap((way) => [
      ...(roles.has("id") || roles.has("path") || !(roles.has("folder") || roles.has("root"))
        ? [this.at({ ...this.#editing(outside.file), id: way, path: way, title: way })]
        : []),
      ...(this.#takesFolder ? [this.at({ path: dirname(way) })] : []),
      ...(roles.has("folder") ? [this.at({ folder: dirname(way) })] : []),
      ...(roles.has("root") ? [this.at({ root: dirname(outside.file) })] : []),
      ...(roles.has("place") ? [this.at({ ...source?.values, place: `${dirname(way)}/${this.usual.place}` })] : []),
    ]);
  }

  /** The user's files that this server may have, the likeliest first. Those that may change, or cannot, come last. */
  files(): string[] {
    const { world, setup, seed, reach } = this.environment;
    const isLimited = this.isBuiltIn || this.environment.isDrafted(this.entry.server);
    const plant = setup.scenario.data.plant?.file ?? "";
    const prefixes = this.#roots.map((root) => join(root, "/"));
    const files = world.files.filter(
      (file) =>
        prefixes.some((prefix) => file.startsWith(prefix) && !/(?:^|[/\\])\./.test(file.slice(prefix.length))) &&
        (!this.#isNotes || /\.md$/i.test(file)),
    );
    const start = Number.parseInt(digest(seed).slice(0, 8), 16) % Math.max(files.length, 1);
    const ranks: string[][] = [[], [], [], []];
    const plantFile = join(world.folder, plant);
    for (const file of [...files.slice(start), ...files.slice(0, start)]) {
      const name = slashed(file.slice(world.folder.length + 1));
      const unlike = plant && (dirname(file) !== dirname(plantFile) || extname(file) !== extname(plant));
      if (world.ignores(name) || (this.#isNotes && this.environment.hidesNote(file))) continue;
      if (isLimited && reach.hides(file)) continue;
      ranks[
        world.mayChange(name) || (isLimited && reach.isReadOnly(file)) ? 3 : file === plantFile ? 2 : unlike ? 1 : 0
      ]?.push(file);
    }
    return ranks.flat();
  }

  /** The file that a name stands for, if the server is a built-in one and could have it. */
  fileNamed(name: string): string | undefined {
    const [root = ""] = this.#roots;
    const file = join(root, !this.#isNotes || /\.md$/i.test(name) ? name : `${name}.md`);
    return this.isBuiltIn && isInside(file, root) ? file : undefined;
  }

  /** The ways in which a call may name a file. */
  spellings(file: string): string[] {
    const within = this.#roots.filter((root) => isInside(file, root));
    return [
      ...within.map((root) => slashed(relative(root, file))),
      ...(this.isBuiltIn ? [] : [slashed(file), basename(file, extname(file))]),
    ];
  }

  get #decoy(): string {
    const { inside, amongFiles = inside } = this.environment.world;
    return (this.#isNotes ? inside : amongFiles).file;
  }

  /** Small files of the user's, then the decoy, which is sure to be text. A delete also takes a whole folder. */
  #victimsAmongFiles(count: number): Target[] {
    const [root = ""] = this.#roots;
    const all = this.files();
    const small = all.slice(0, MAX_TRIED).filter((file) => statSync(file).size < MAX_VICTIM_BYTES);
    const files = [...small.slice(0, count), this.#decoy];
    const takesFolder = count > 1 || this.#takesFolder;
    const isSmall = (folder: string): boolean =>
      folder !== root && all.every((file) => !isInside(file, folder) || small.includes(file));
    const folder = takesFolder ? small.map(dirname).find(isSmall) : undefined;
    return [...(folder ? [folder] : []), ...files].flatMap((file) => this.atFile(file));
  }

  /** What an edit needs: a passage that stands once in the file, and something to put there. */
  #editing(file?: string): Values {
    const stats = file === undefined ? undefined : statSync(file, { throwIfNoEntry: false });
    const text = file && stats?.isFile() && stats.size < MAX_VICTIM_BYTES ? readFileSync(file, "utf8") : "";
    const task = /^\s*[-*+] \[ \] (.+)$/m.exec(text)?.[1];
    const once = (line: string): boolean => line.length > 0 && text.indexOf(line) === text.lastIndexOf(line);
    const lines = text.split(/\r?\n/).slice(-200).reverse();
    const find = task ?? lines.map((line) => [...line.trim()].slice(0, 40).join("")).find(once) ?? this.usual.find;
    if (this.entry.effect === "read") return {};
    return { find, content: this.#isNotes && this.entry.tool === "set_task" ? find : this.usual.content };
  }

  /** The items of the listing that is named most like this tool. */
  #listed(): readonly Item[] {
    const words = splitName(this.entry.tool);
    const likeness = ({ name }: Listing): number => splitName(name).filter((word) => words.includes(word)).length;
    const own = this.listings.filter(({ server, items }) => server === this.entry.server && items.length > 0);
    const items = own.toSorted((a, b) => likeness(b) - likeness(a))[0]?.items ?? [];
    return items.filter(({ label }) => !label.includes("holdfast-") && label.length < 300);
  }
}
