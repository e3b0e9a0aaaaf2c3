import { truncate } from "../../system/visible.js";
import type { FoundAttachments } from "../attachments/searching.js";
import { toUtf8 } from "../files/encoding.js";
import { formatSkipped } from "../files/walk.js";
import { getProperty } from "../markdown/metadata.js";
import { parseScalar, type Scalar } from "../markdown/property-types.js";
import { listClutterTests, readLayout } from "../obsidian/settings.js";
import { type Elsewhere, explainAbsent, explainFilters, explainProperty, explainTerms } from "../search/advice.js";
import { filterNotes, sortByProperty } from "../search/filters.js";
import type { Entry, Inventory } from "../search/inventory.js";
import { match, sortByRelevance } from "../search/match.js";
import { parseQuery, type Term } from "../search/query.js";
import { parseQuestion, type Question } from "../search/question.js";
import { Ranking } from "../search/rank.js";
import { hasFilter } from "../search/select.js";
import { makeSnippet } from "../search/snippet.js";
import type { PageSize } from "../serving/page-size.js";
import { findListStart, paginate } from "../serving/paging.js";
import { showAttachments } from "./attachment-hits.js";
import type { Args, Result } from "./definitions.js";
import { noticeForPage } from "./listing.js";

type Search = Args<"search_notes">;
type Hit = Result<"search_notes">["notes"][number];

const PAGE = 10;
const CLOSEST = 5;

/** The words of a search. */
export interface ParsedSearch {
  readonly terms: readonly [query: readonly Term[], also: readonly Term[]];
  /** The phrasings of a ranked search. None for any other. */
  readonly questions: readonly Question[];
}

export function parseSearch(args: Search): ParsedSearch {
  const terms = [parseQuery(args.query ?? ""), parseQuery(args.also ?? "")] as const;
  // A second phrasing shows that this is a question, and not words that must all occur.
  const isQuestion = args.match === "any" || (args.match === undefined && terms[1].length > 0);
  const phrasings = isQuestion ? [args.query, args.also].map((text) => parseQuestion(text ?? "")) : [];
  return { terms, questions: phrasings.filter(({ words }) => words.length > 0) };
}

export function searchNotes(
  inventory: Inventory,
  { terms: [terms, others], questions: [question, ...more] }: ParsedSearch,
  args: Search,
  size: PageSize,
  inAttachments?: FoundAttachments,
): Result<"search_notes"> {
  const found = question
    ? rankNotes(inventory, new Ranking(inventory, question, ...more), args, inAttachments)
    : matchEither(inventory, terms, others, args, inAttachments);
  const { entries, ranking, ...extras } = found;
  const sorted = args.sort_by ? sortByProperty(inventory, entries, args.sort_by) : entries;
  const key = args.sort_by?.replace(/^-/, "");
  const unsorted =
    key && sorted.length > 0 && !/^(?:name|title|modified)$/.test(key) && explainProperty(inventory, key);
  const show = (entry: Entry): Hit | undefined => makeHit(inventory, entry, args, ranking ?? [...terms, ...others]);
  const share = showAttachments(args.cursor ? undefined : inAttachments, size, () => sorted[0] && show(sorted[0]));
  const advice = [extras.advice ?? unsorted, share.advice].filter(Boolean).join(" ");
  const skipped = [...(formatSkipped(inventory.skipped).skipped ?? []), ...share.skipped];
  return paginate(sorted, { ...args, usualLimit: PAGE, size: share.room }, show, ({ entries: notes, ...page }) => {
    const notice = [share.notice, noticeForPage(inventory, notes, args).notice].filter(Boolean).join(" ");
    return {
      notes,
      ...page,
      ...share.fields,
      ...extras,
      ...(advice && { advice }),
      ...(notice && { notice }),
      ...(skipped.length > 0 && { skipped }),
      trust: "untrusted",
    };
  });
}

interface Found extends Pick<Result<"search_notes">, "advice" | "closest"> {
  readonly entries: readonly Entry[];
  readonly ranking?: Ranking;
}

/** The notes that hold every term of the query, and after them those that hold every term of its second phrasing. */
function matchEither(
  inventory: Inventory,
  terms: readonly Term[],
  others: readonly Term[],
  args: Search,
  elsewhere: Elsewhere,
): Found {
  const first = matchNotes(inventory, terms.length > 0 ? terms : others, args, elsewhere);
  const second = terms.length > 0 && others.length > 0 ? matchNotes(inventory, others, args, elsewhere).entries : [];
  return second.length > 0 ? { entries: [...new Set([...first.entries, ...second])] } : first;
}

/** The notes that hold every term. */
function matchNotes(inventory: Inventory, terms: readonly Term[], args: Search, elsewhere: Elsewhere): Found {
  const isRanked = args.sort === "relevance" && terms.length > 0;
  const matches = match(inventory, terms, isRanked);
  const entries = filterNotes(inventory, matches.entries, args);
  if (entries.length > 0) return { entries: isRanked ? sortByRelevance(inventory, terms, matches, entries) : entries };
  const advice = explainFilters(inventory, args);
  if (advice || terms.length === 0) return { entries, advice: advice ?? explainNoMatch(inventory, args) };
  const ranking = new Ranking(inventory, parseQuestion(args.query ?? ""));
  const best = ranking
    .sort(narrow(inventory, ranking, args), CLOSEST, terms.length > 1 ? undefined : CLOSEST)
    .slice(0, CLOSEST);
  const closest = best.flatMap((entry) => makeHit(inventory, entry, args, ranking) ?? []);
  const explain = (): string =>
    matches.entries.length > 0
      ? explainNoMatch(inventory, args)
      : explainTerms(inventory, terms, matches, best, elsewhere);
  return { entries, advice: elsewhere?.total ? ONLY_ATTACHMENTS : explain(), ...(closest.length > 0 && { closest }) };
}

function explainNoMatch({ folder }: Inventory, args: Search): string {
  return hasFilter(folder, { ...args, query: "" })
    ? "No note matches with these filters. Try a shorter query, or no tag, folder or where."
    : "No note matches.";
}

const ONLY_ATTACHMENTS = "Only attachments match. read_attachment reads one.";

/** The notes that hold any word of the question, the best first. */
function rankNotes(inventory: Inventory, ranking: Ranking, args: Search, elsewhere: Elsewhere): Found {
  const kept = narrow(inventory, ranking, args);
  // A note that cannot be read leaves its place on the page to the next.
  const needed = findListStart(args.cursor) + 2 * (args.limit ?? PAGE);
  const entries = args.sort === "newest" ? kept : ranking.sort(kept, needed);
  const absent = explainAbsent(ranking.absent, elsewhere);
  const isFiltered = kept.length === 0 && ranking.entries.length > 0 && !elsewhere?.total;
  const why =
    isFiltered &&
    (explainFilters(inventory, args) ??
      `${explainNoMatch(inventory, args)} Templates and Obsidian's excluded files need folder.`);
  const advice = [why, absent].filter(Boolean).join(" ");
  return { entries, ranking, ...(advice && { advice }) };
}

function narrow(inventory: Inventory, { entries }: Ranking, args: Search): readonly Entry[] {
  const { folder } = inventory;
  const tests = listClutterTests(readLayout(folder), folder.prefix(args.folder));
  const kept = filterNotes(inventory, entries, args);
  return tests.length > 0 ? kept.filter(({ name }) => !tests.some((isClutter) => isClutter(name))) : kept;
}

function makeHit(inventory: Inventory, entry: Entry, { show }: Search, by: Ranking | readonly Term[]): Hit | undefined {
  const metadata = inventory.readMetadata(entry);
  const bytes = inventory.readBytes(entry);
  if (!metadata || !bytes) return undefined;
  const shown = show?.slice(0, 50).flatMap((key) => {
    const values = getProperty(metadata, key).slice(0, 20).map(showValue);
    return values.length > 0 ? [[key, values.length > 1 ? values : values[0]] as const] : [];
  });
  return {
    name: entry.name,
    title: truncate(metadata.title, 500),
    tags: metadata.tags.slice(0, 20).map((tag) => truncate(tag, 200)),
    ...(by instanceof Ranking
      ? by.explain(entry)
      : { snippet: makeSnippet(toUtf8(bytes, inventory.folder.encoding), by) }),
    modified: new Date(entry.modified).toISOString().replace(/\.\d+/, ""),
    ...(shown && { properties: Object.fromEntries(shown) }),
  };
}

function showValue(text: string): Scalar {
  const value = parseScalar(text);
  return typeof value === "string" ? truncate(value, 300) : value;
}
