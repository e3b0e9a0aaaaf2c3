import { attempt } from "../../system/error.js";
import { isObject } from "../../system/json.js";
import { decode, STARTS_WITH_ZERO, startsWithZero } from "../../system/text-file.js";
import { takeStart } from "../../system/visible.js";
import { concatenate, toLine } from "./flow.js";
import { checkCount } from "./limits.js";
import { damaged, NoText, type PageSource } from "./result.js";

type Item = Record<string, unknown>;

interface Card {
  readonly id: unknown;
  readonly isGroup: boolean;
  readonly text: string;
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

/** How much of a card's first line names it in a connection. */
const TITLE_LENGTH = 60;
/** Each card is compared with each group, so only this many groups get members. */
const MAX_GROUPS = 500;
const MAX_BYTES = 5_000_000;
const MAX_ITEMS = 100_000;

/** A base's YAML, as it is. */
export function readBase(bytes: Buffer): PageSource {
  return { pages: [decodeText(bytes)] };
}

/** A JSON Canvas: its cards from top to bottom, each group with what lies in it, and then the connections. */
export function readCanvas(bytes: Buffer): PageSource {
  const text = decodeText(bytes);
  const canvas = attempt((): unknown => JSON.parse(text));
  if (!isObject(canvas)) throw damaged("it is not a canvas's JSON");
  const cards = listItems(canvas.nodes)
    .map(toCard)
    .sort((a, b) => a.top - b.top || a.left - b.left || area(b) - area(a));
  const titles = new Map(cards.map((card) => [card.id, findTitle(card)]));
  const edges = concatenate(listItems(canvas.edges), (edge) => showEdge(edge, titles));
  return { pages: [(showCards(cards) + (edges && `Connections:\n${edges}`)).trim()] };
}

function decodeText(bytes: Buffer): string {
  checkCount(bytes.length, MAX_BYTES, "bytes");
  if (startsWithZero(bytes)) throw new NoText(`${STARTS_WITH_ZERO}. Save it as UTF-8.`);
  return decode(bytes);
}

function listItems(list: unknown): Item[] {
  if (list === undefined || list === null) return [];
  if (!Array.isArray(list) || !list.every(isObject))
    throw damaged("its cards or connections are not a list of objects");
  checkCount(list.length, MAX_ITEMS, "cards or connections");
  return list;
}

function asText(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

function toCard(node: Item): Card {
  const [left = 0, top = 0, width = 0, height = 0] = [node.x, node.y, node.width, node.height].map(
    (value) => Number(asText(value)) || 0,
  );
  const isGroup = node.type === "group";
  const file = asText(node.file) && `[[${asText(node.file)}${asText(node.subpath)}]]`;
  const text = isGroup ? toLine(asText(node.label)) : asText(node.text).trim() || file || asText(node.url);
  return { id: node.id, isGroup, text, left, top, right: left + width, bottom: top + height };
}

function area({ left, top, right, bottom }: Card): number {
  return (right - left) * (bottom - top);
}

function contains(group: Card, card: Card): boolean {
  return group.left <= card.left && group.top <= card.top && group.right >= card.right && group.bottom >= card.bottom;
}

/** A card belongs to the smallest group around it. Cards in no group come first, so that none seems to be in one. */
function showCards(cards: readonly Card[]): string {
  const groups = cards.filter((card) => card.isGroup);
  const bySize = groups.slice(0, MAX_GROUPS).sort((a, b) => area(a) - area(b));
  const members = new Map<Card | undefined, Card[]>([undefined, ...groups].map((group) => [group, []]));
  const findGroup = (card: Card): Card | undefined =>
    bySize.find((group) => contains(group, card) && (!card.isGroup || area(group) > area(card)));
  for (const card of cards) if (!card.isGroup && card.text) members.get(findGroup(card))?.push(card);
  return concatenate(members, ([group, inside]) => {
    const outer = group && findGroup(group);
    const heading = group ? `Group: ${group.text || "(no label)"}${outer ? ` (in ${findTitle(outer)})` : ""}\n\n` : "";
    return heading + concatenate(inside, (card) => `${card.text}\n\n`);
  });
}

function findTitle({ text }: Card): string {
  const [line = ""] = text.slice(0, 10 * TITLE_LENGTH).split(/[\r\n]/, 1);
  // A link that is cut short would name another file.
  if (line.length <= TITLE_LENGTH || /^\[\[[^\]]*\]\]$/.test(line)) return line || "(blank)";
  return `${takeStart(line, TITLE_LENGTH)}…`;
}

function showEdge(edge: Item, titles: ReadonlyMap<unknown, string>): string {
  const [from, to] = [edge.fromNode, edge.toNode].map((id) => titles.get(id) ?? "(missing)");
  const [isBack, isForward] = [edge.fromEnd === "arrow", edge.toEnd !== "none"];
  const arrow = isBack || isForward ? `${isBack ? "<" : ""}-${isForward ? ">" : ""}` : "--";
  const label = toLine(asText(edge.label));
  return `${from} ${arrow} ${to}${label && `: ${label}`}\n`;
}
