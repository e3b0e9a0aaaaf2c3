import { getStem } from "../files/folder.js";
import { findFrontMatter, getValues, readProperties } from "./front-matter.js";
import { addFields, findFields } from "./inline-fields.js";
import { findAllLinks, linkKey, pathKey } from "./links.js";
import { maskCode } from "./prose.js";
import { dedupeTags, findInlineTags, findPropertyTags } from "./tags.js";
import { MAY_HOLD_TASKS } from "./tasks.js";

/** What a note's name and front matter say. */
export interface NoteHeader {
  readonly title: string;
  readonly aliases: readonly string[];
  readonly tags: readonly string[];
  readonly properties: readonly (readonly [key: string, values: readonly string[]])[];
  /** Front matter that is not valid YAML, which is searched as text. */
  readonly broken?: string;
}

/** All that the tools ask about a note without opening it, inline fields among its properties. The cache keeps it as JSON. */
export interface Metadata extends Omit<NoteHeader, "broken"> {
  /** The `linkKey` of each link, with a slash on either side. */
  readonly links: string;
  /** The distinct paths of its wikilinks, and of its other links. */
  readonly wikilinks: readonly string[];
  readonly paths: readonly string[];
  readonly mayHoldTasks: boolean;
  /** Set if a link of its names a heading or a block. */
  readonly hasFragments?: true;
}

/** The title is the `title` property, else a first line `# Title`, else the file's name. */
export function readHeader(name: string, text: string): NoteHeader {
  const block = findFrontMatter(text);
  const source = block ? text.slice(block.start, block.end) : "";
  const { properties, broken } = readProperties(source);
  const start = block?.bodyStart ?? 0;
  const heading = /^[\r\n]*# +(\S.*)/.exec(text.slice(start, start + 500))?.[1]?.trimEnd();
  const aliases = getValues(properties, "aliases", "alias");
  return {
    title: getValues(properties, "title")[0] ?? heading ?? getStem(name),
    aliases: aliases.length === 1 && aliases[0]?.includes(",") ? [...aliases, ...aliases[0].split(/, */)] : aliases,
    tags: findPropertyTags(properties),
    properties: [...properties],
    broken: broken ? source : undefined,
  };
}

/** The same tags as in `readMetadata`, without parsing what cannot hold one. */
export function readTags(name: string, text: string): string[] {
  const block = findFrontMatter(text);
  const head = block && /tag|\\/i.test(text.slice(block.start, block.end)) ? readHeader(name, text).tags : [];
  const inline = /(?<![\p{L}\p{N}])#[^\s#]/u.test(text) ? findInlineTags(maskCode(text)) : [];
  return dedupeTags([...head, ...inline]);
}

export function readMetadata(name: string, text: string, head = readHeader(name, text)): Metadata {
  const { title, aliases, properties } = head;
  const prose = maskCode(text);
  const all = findAllLinks(text, prose);
  const links = all.filter(({ path }) => path);
  const keys = new Set(links.map((link) => linkKey(link.path)));
  const listPaths = (isWiki: boolean): string[] => [
    ...new Set(links.flatMap(({ style, path }) => ((style === "wiki") === isWiki ? path : []))),
  ];
  const tags = dedupeTags([...head.tags, ...findInlineTags(prose)]);
  return {
    title,
    aliases,
    tags,
    properties: addFields(properties, findFields(text, prose)),
    links: `/${[...keys].join("/")}/`,
    wikilinks: listPaths(true),
    paths: listPaths(false),
    mayHoldTasks: MAY_HOLD_TASKS.test(prose),
    ...(all.some(({ fragment }) => fragment) && { hasFragments: true }),
  };
}

/** The values of a property, whatever the case of its name. */
export function getProperty({ properties }: Pick<NoteHeader, "properties">, name: string): string[] {
  const key = pathKey(name);
  return properties.flatMap(([other, values]) => (other === name || pathKey(other) === key ? values : []));
}
