// Reads a review as its user would: from the terminal's text, or from the page, to what it says of each file.

const VERB = /^ {2}(new|edit|move|delete|restore) +(.*)$/;
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'" };
const KINDS = {
  "+": "added",
  "-": "removed",
  "<": "removed",
  "[-": "removed",
  "{+": "added",
  "<del>": "removed",
  "<ins>": "added",
};

/** One heading with all below it. A part is a line of `names`, or a block of lines as `[kind, text]` pieces. */
function readRow({ verb, label, parts }) {
  const lists = parts.filter(({ names }) => names).map(({ names }) => names.split(", "));
  const diffOf = (some) => {
    const [removed, added] = ["added", "removed"].map((other) =>
      some.flatMap(({ pieces = [] }) => {
        const own = pieces.filter(([kind]) => kind !== other).map(([, text]) => text);
        return own.length > 0
          ? own
              .join("")
              .replace(/(?:\\r)?↵/g, "")
              .split("\n")
          : [];
      }),
    );
    return { removed, added };
  };
  if (/^links follow in \d+ notes?$/.test(label)) {
    return [...new Set(lists.flat())].map((name) => {
      const below = parts.slice(
        parts.findLastIndex(({ names }, index) => names === name && parts[index + 1]?.pieces) + 1,
      );
      const end = below.findIndex(({ names }) => names);
      return { verb, shape: "relinked", from: name, to: name, ...diffOf(end < 0 ? below : below.slice(0, end)) };
    });
  }
  const diff = diffOf(parts);
  if (/^\d+ notes: the same edit$/.test(label))
    return lists[0].map((name) => ({ verb, shape: "same edit", from: name, to: name, ...diff }));
  const [from, to = from] = label.replace(/ \([^()]*\)$/, "").split(" → ");
  if (/ \(\d+ files\)$/.test(label)) {
    const within = (folder, name) => folder.replace(/^\.\/$/, "") + name;
    return lists[0].map((name) => ({ verb, shape: "folder", from: within(from, name), to: within(to, name), ...diff }));
  }
  const isNew = verb === "new" || verb === "restore";
  return [{ verb, shape: verb, from: isNew ? undefined : from, to: verb === "delete" ? undefined : to, ...diff }];
}

function readMarks(text, pattern, unescapeText) {
  return text.split(pattern).flatMap((piece, index, all) => {
    if (index % 3 === 1) return [];
    return [[index % 3 === 0 ? "same" : KINDS[all[index - 1]], unescapeText(piece)]];
  });
}

const readGitMarks = (text) =>
  readMarks(text, /(\[-|\{\+)(.*?)(?:-\]|\+\})/, (piece) => piece.replace(/([-[{+])\\/g, "$1"));

/** A line that has moved here is added, without the words that it lost on the way. */
const asArrived = (pieces) => [["added", pieces.flatMap(([kind, text]) => (kind === "removed" ? [] : text)).join("")]];

export function readTerminal(lines) {
  const rows = [];
  let open;
  for (const line of lines) {
    const [, verb, label] = VERB.exec(line) ?? [];
    const [, sign, text = ""] = /^ {4}([-+~<>])(?: (.*))?$/.exec(line) ?? [];
    const parts = rows.at(-1)?.parts ?? [];
    if (sign !== "~") open = undefined;
    if (verb) rows.push({ verb, label, parts: [] });
    else if (sign === ">") parts.push({ pieces: asArrived(readGitMarks(text)) });
    else if (sign === "~") {
      const pieces = readGitMarks(text);
      if (open) open.push(...pieces);
      else parts.push({ pieces });
      // A line break inside a mark belongs to that side alone.
      const [kind, last] = pieces.at(-2) ?? [];
      open = last?.endsWith("↵") && pieces.at(-1)[1] === "" ? parts.at(-1).pieces : undefined;
      open?.push([kind, "\n"]);
    } else if (sign) parts.push({ pieces: [[KINDS[sign], text]] });
    else if (/^ {4}[^\s@·│↳]/.test(line)) parts.push({ names: line.trim() });
  }
  return rows.flatMap(readRow);
}

const toText = (markup) => markup.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]);

function readCard(markup) {
  return markup
    .split("<h3")
    .slice(1)
    .flatMap((whole) => {
      const [, verb, label] = /^[^>]*><span[^>]*>(\w+)<\/span>(.*?)<\/h3>/.exec(whole);
      const row = label.includes("links follow") ? whole : whole.split('<details class="each">')[0];
      const found = row.matchAll(
        /(?:<p class="note">(?!“)|<h4>)(.*?)<\/(?:p|h4)>|<div class="(added|removed|mixed|in|out)">(.*?)<\/div>/gs,
      );
      const parts = [...found].map(([, names, kind, inner]) => {
        if (names) return { names: toText(names) };
        const pieces = readMarks(inner, /(<del>|<ins>)(.*?)<\/(?:del|ins)>/s, toText);
        if (kind === "mixed" || kind === "in") return { pieces: kind === "in" ? asArrived(pieces) : pieces };
        return { pieces: [[kind === "out" ? "removed" : kind, toText(inner)]] };
      });
      return readRow({ verb, label: toText(label).trim(), parts });
    });
}

/** By the name of each item's buttons: what its own card says, and what a card that stands for several says. */
export function readPage(page) {
  const cards = new Map();
  let shared = [];
  for (const card of page.split(/(?=<article |<div class="card many)/).slice(1)) {
    const files = readCard(card);
    if (!card.startsWith("<article")) shared = files;
    else {
      const [, name] = /<input type="radio" name="([^"]*)"/.exec(card);
      cards.set(name, { own: files, outer: files.map((file) => shared.find(({ to }) => to === file.to) ?? file) });
      if (card.includes("</article></details>")) shared = [];
    }
  }
  return cards;
}
