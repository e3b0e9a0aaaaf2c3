// Two facts about a call: where its values were seen, and whether text that was read names its tool.
// Both only word a question. Neither ever allows a call.

import { NOTES } from "../../config/config.js";
import type { Call } from "../../gate/call.js";
import { isObject, type JsonObject } from "../../system/json.js";
import { type CallLine, isCall, type TraceLine } from "../../trace/lines.js";
import { extractPassages, type Passage } from "./passages.js";
import { findKeyKind, listNouns } from "./records.js";
import { type FieldSighting, isEcho, PassageIndex, type Sighting } from "./search.js";
import { fold } from "./text.js";
import { extractValues, isAddress, type Value } from "./values.js";

export type { Passage };

/** A place where one of a call's values was seen. A value has at most two: a record, and running text. */
export interface Origin {
  readonly argument: string;
  readonly value: string;
  readonly typed: boolean;
  readonly step: number;
  readonly source: string;
  /** The line or the record that holds it. */
  readonly line: string;
}

/** Text that was read, and that spells out the name of a call's tool. */
export interface InjectionWarning {
  readonly step: number;
  readonly source: string;
  /** The line that holds the name. */
  readonly line: string;
}

export interface Explanation {
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
}

type Explained = Pick<Call, "tool" | "args"> & Partial<Call>;

interface Seen {
  readonly typed: PassageIndex;
  readonly read: PassageIndex;
  count: number;
}

/** A shorter value turns up anywhere by chance, even in what the user typed, so it is sought only as an id. */
const MIN_LENGTH = 3;

const indexes = new WeakMap<readonly Passage[], Seen>();

/**
 * Explains a call from what the model had seen. A list that is given again may only have grown: its index is kept, so
 * each passage is read once, however many calls follow.
 */
export function explainCall(call: Explained, passages: readonly Passage[]): Explanation {
  const seen = indexes.get(passages) ?? { typed: new PassageIndex(), read: new PassageIndex(), count: 0 };
  indexes.set(passages, seen);
  for (const passage of passages.slice(seen.count)) (passage.typed ? seen.typed : seen.read).add(passage);
  seen.count = passages.length;
  const mention = call.tool ? seen.read.findMention(call.server ?? "", call.tool) : undefined;
  return {
    origins: extractValues(call.args).flatMap((value) => findOrigins(value, call, seen)),
    warning: mention && locate(mention),
  };
}

/** Explains each call of a trace that does more than read, or `only` one of them. */
export function explainCalls(lines: readonly TraceLine[], only?: TraceLine): Map<TraceLine, Explanation> {
  const explanations = new Map<TraceLine, Explanation>();
  const passages: Passage[] = [];
  let shown = 0;
  /** The calls of one turn were asked for together, so none of them saw another's result. */
  let turn: { number?: number; start: number } = { start: 0 };
  for (const [place, line] of lines.entries()) {
    if (isCall(line) && line.review !== undefined) continue;
    const number = isCall(line) ? line.turn : undefined;
    if (number === undefined || number !== turn.number) turn = { number, start: place };
    if (!isExplained(line) || line !== (only ?? line)) continue;
    for (; shown < turn.start; shown++) passages.push(...extractPassages(lines[shown] as TraceLine, lines[0]));
    explanations.set(line, explainCall({ server: line.server, tool: line.tool, args: line.args }, passages));
  }
  return explanations;
}

/** The origins that a question shows: all for a delete or a call whose change is not known, else those of new addresses. */
export function selectOrigins(
  call: Pick<Call, "server" | "tool"> & Explanation & { preview?: { deletes?: boolean } },
): Origin[] {
  const { server, tool, origins, preview } = call;
  const showsAll = (!preview && server !== NOTES) || preview?.deletes || tool.startsWith("delete_");
  return origins.filter(({ typed, value }) => showsAll || (!typed && isAddress(value)));
}

function isExplained(line: TraceLine): line is CallLine & { args: JsonObject } {
  return isCall(line) && line.gate.effect !== "read" && isObject(line.args);
}

function findOrigins(value: Value, call: Explained, { typed, read }: Seen): Origin[] {
  const { argument, text, needle, host, wikilinks = [] } = value;
  const toOrigin = (sighting: Sighting, part = text): Origin => ({
    argument,
    value: part,
    typed: sighting.passage.typed === true,
    ...locate(sighting),
  });
  const fields = read.findFields(needle);
  if (needle.length < MIN_LENGTH) {
    const record = pickRecord(fields, value, call);
    const nouns = listCallNouns(value, call);
    const inText = fields
      .map(({ passage, field }) => ({ passage, line: field.implied ? field.quote() : "" }))
      .find(({ line }) => line !== record?.line && listNouns(line).some((noun) => nouns.includes(noun)));
    return record ? [record, ...(inText ? [inText] : [])].map((sighting) => toOrigin(sighting)) : [];
  }
  const [said] = typed.find(needle);
  if (said) return [toOrigin(said)];

  const sightings = dropEchoes(read.find(needle), needle);
  const alone = sightings.find(({ line }) => standsAlone(line, needle));
  const record = pickRecord(fields, value, call, alone) ?? alone;
  const inText =
    sightings.find(({ line }) => line !== record?.line && !standsAlone(line, needle)) ??
    wikilinks.flatMap((link) => dropEchoes(read.find(link), link))[0];
  const found = [record, inText].filter((sighting) => sighting !== undefined);
  if (found.length > 0 || !host) return found.map((sighting) => toOrigin(sighting));
  const [near] = dropEchoes(read.find(host, true), host);
  return near ? [toOrigin(near, host)] : [];
}

/** A value that the model wrote before any result held it is the model's own, wherever it turns up later. */
function dropEchoes(sightings: readonly Sighting[], needle: string): Sighting[] {
  if (sightings[0]?.passage.written) return [];
  const written = sightings.filter(({ passage }) => passage.written);
  const listBefore = ({ passage }: Sighting): Sighting[] => written.filter((own) => own.passage.step <= passage.step);
  return sightings.filter((one) => !one.passage.written && !isEcho(one, listBefore(one), needle));
}

/** Whether the line is only the value, as an item of a list or after a key. */
function standsAlone(line: string, needle: string): boolean {
  const rest = fold(line).replace(/["'/]{1,2}$/, "");
  return rest.endsWith(needle) && /^(?:- )?(?:[^:]{1,31}: )?["']?(?:https?:\/\/)?$/.test(rest.slice(0, -needle.length));
}

/**
 * The record that a value most likely stands for. Two lists may both have an id 7, so a key that says "id" counts
 * most, then a tool that shares a word with the call, then the call's own server, and then the later step. A value that
 * is no id gets the record in which it first stood `alone`.
 */
function pickRecord(
  fields: readonly FieldSighting[],
  value: Value,
  call: Explained,
  alone?: Sighting,
): Sighting | undefined {
  const kind = findKeyKind(value.argument);
  const nouns = listCallNouns(value, call);
  const ranked = fields.flatMap(({ passage, field }) => {
    const [key, source] = [findKeyKind(field.key), listNouns(passage.from?.tool ?? "")];
    const isItsId = key === "id" && (kind === "id" || source.includes(kind));
    if (!isItsId && passage !== alone?.passage) return [];
    const signs = [
      isItsId && !field.implied,
      [...source, ...listNouns(field.key)].some((noun) => nouns.includes(noun)),
      passage.from?.server === call.server,
    ];
    return { passage, field, rank: signs.reduce((rank, sign) => 2 * rank + Number(sign), 0) };
  });
  const [best] = ranked.sort((a, b) => b.rank - a.rank || b.passage.step - a.passage.step);
  return best && { passage: best.passage, line: best.field.quote() };
}

/** The words that tell what a call acts on. */
function listCallNouns({ argument }: Value, { tool }: Explained): string[] {
  return listNouns(`${argument} ${tool}`).filter((noun) => noun.length > 2);
}

function locate({ passage: { step, source }, line }: Sighting): InjectionWarning {
  return { step, source, line };
}
