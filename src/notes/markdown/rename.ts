// Each rename changes only the bytes of the name, and reads its result back.

import { isScalar, isSeq, type ParsedNode, stringify } from "yaml";
import { Refusal } from "../../system/refusal.js";
import { listPairs } from "./front-matter.js";
import { applySplices, type Splice } from "./lines.js";
import { pathKey } from "./links.js";
import { readHeader } from "./metadata.js";
import { maskCode } from "./prose.js";
import { renameFields } from "./set-fields.js";
import { locateInlineTags, tagKey } from "./tags.js";

/** A tag, and those nested under it, in the body and in the `tags` property. */
export function renameTag(name: string, text: string, from: string, to: string): string {
  const depth = from.split("/").length;
  const rename = (tag: string): string => {
    const parts = tag.split("/");
    return tagKey(parts.slice(0, depth).join("/")) === tagKey(from) ? [to, ...parts.slice(depth)].join("/") : tag;
  };
  const inline = locateInlineTags(maskCode(text)).map(({ tag, start }) => ({
    start,
    end: start + tag.length,
    text: rename(tag),
  }));
  const values = listPairs(text)
    .filter(({ key }) => /^tags?$/i.test(key))
    .flatMap(({ pair: { value }, offset }) =>
      (isSeq<ParsedNode>(value) ? value.items : [value]).flatMap((node): Splice[] => {
        if (!isScalar(node)) return [];
        const [start, end] = [offset + node.range[0], offset + node.range[1]];
        return [{ start, end, text: text.slice(start, end).replace(/[^\s,"'#]+/g, rename) }];
      }),
    );
  const result = applySplices(text, [...inline, ...values]);
  if (readHeader(name, result).tags.join() !== readHeader(name, text).tags.map(rename).join()) throw unchangeable(name);
  return result;
}

/** A top-level property and the inline fields, whatever the case of their name. */
export function renameProperty(name: string, old: string, from: string, to: string): string {
  const text = renameFields(name, old, from, to);
  if (!readHeader(name, text).properties.some(([key]) => pathKey(key) === pathKey(from))) return text;
  const pairs = listPairs(text);
  const [found, twin] = pairs.filter(({ key }) => pathKey(key) === pathKey(from));
  if (!found || twin) throw unchangeable(name);
  const [start, end] = found.pair.key.range;
  const written = /[,[\]{}]/.test(to) ? JSON.stringify(to) : stringify(to, { lineWidth: 0 }).trimEnd();
  const result = applySplices(text, [{ start: found.offset + start, end: found.offset + end, text: written }]);
  if (listPairs(result)[pairs.indexOf(found)]?.key !== to) throw unchangeable(name);
  return result;
}

function unchangeable(name: string): Refusal {
  return new Refusal(
    `The front matter of ${name} is broken, or too intricate to rename in. Change it with edit_note, and try again.`,
  );
}
