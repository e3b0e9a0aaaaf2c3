const COLOURS = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f7f7f5, #131518);
  --card: light-dark(#ffffff, #1c1f24);
  --line: light-dark(#deded9, #32373f);
  --text: light-dark(#1d2025, #e6e8eb);
  --dim: light-dark(#5f6670, #9ba3ae);
  --link: light-dark(#1f5bc4, #85b4ff);
  --green: light-dark(#17693a, #72d69a);
  --green-wash: light-dark(#e4f5ea, #17301f);
  --red: light-dark(#b3261e, #ff9088);
  --red-wash: light-dark(#fdecea, #3a1d1c);
  --amber: light-dark(#835400, #ecc06a);
  --amber-wash: light-dark(#fdf4dd, #30280f);
  --blue-wash: light-dark(#e7effd, #1a2940);
  --mono: ui-monospace, "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
:root[data-scheme="light"] { color-scheme: light; }
:root[data-scheme="dark"] { color-scheme: dark; }
`;

const SHELL = `
*, ::before, ::after { box-sizing: border-box; }
[hidden], :root:not(.live) .scripted { display: none !important; }
body { max-width: 70rem; margin: 0 auto; padding: 1rem 1.5rem 2rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", sans-serif; overflow-wrap: anywhere; }
h1 { margin: .5rem 0; font-size: 1.55rem; line-height: 1.25; letter-spacing: -.01em; }
a { color: var(--link); }
code, kbd { font: .87em var(--mono); }
kbd { padding: 0 .35em; border: 1px solid var(--line); border-radius: 4px; background: var(--card); }
button, input { padding: .25rem .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card);
  color: inherit; font: inherit; font-size: .87rem; }
button, summary { cursor: pointer; }
button { white-space: nowrap; }
:focus-visible { outline: 2px solid var(--link); outline-offset: -1px; border-radius: 7px; }
.masthead { display: flex; justify-content: space-between; align-items: center; color: var(--dim); font-size: .87rem; }
.masthead button { border-color: transparent; background: none; }
.keys { margin-top: 1.5rem; color: var(--dim); font-size: .8rem; text-align: center; }
`;

const RUN = `
.run { container-type: inline-size; --gutter: 2.25rem; --pitch: .5rem; }
.run p { margin: 0; }
.facts { display: flex; flex-wrap: wrap; gap: .25rem 1rem; align-items: baseline; color: var(--dim); font-size: .87rem; }
.tally:empty { display: none; }
.run .notice { margin: .75rem 0; padding: .4rem .75rem; border-radius: 6px; background: var(--amber-wash); color: var(--amber); }
.outcome { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); gap: .5rem; margin: .75rem 0 .25rem; }
.outcome > div { max-height: 24rem; overflow: auto; padding: .6rem .9rem .75rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.outcome h2 { margin: 0 0 .25rem; font-size: .95rem; }
.outcome ul { margin: 0; padding: 0; list-style: none; }
.outcome small { color: var(--dim); }
.run .outcome .notice { margin-bottom: 0; }
.filter { position: sticky; top: 0; z-index: 2; display: flex; flex-wrap: wrap; gap: .5rem; align-items: center;
  margin-top: .25rem; padding: .7rem 0 .5rem; background: var(--page); }
.filter input { flex: 1; min-width: 8rem; }
.filter output { color: var(--dim); font-size: .87rem; }
.filter output:empty { display: none; }
.choices { display: flex; }
.choices button:not(:first-child) { margin-left: -1px; border-start-start-radius: 0; border-end-start-radius: 0; }
.choices button:not(:last-child) { border-start-end-radius: 0; border-end-end-radius: 0; }
.choices [aria-pressed="true"] { background: var(--text); border-color: var(--text); color: var(--page); }
.steps { margin: 0; padding: 0; list-style: none; }
.steps.later { content-visibility: auto; contain-intrinsic-size: auto 5000px; }
.step { position: relative; padding: 3px 0; scroll-margin-top: 6rem; }
.threaded .step { padding-left: var(--gutter); }
.card { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card, .card summary { scroll-margin: 6rem 0 2rem; }
.card.refused, .card.stop { border-color: color-mix(in srgb, var(--red) 55%, var(--line)); }
.card.held { border-color: color-mix(in srgb, var(--amber) 55%, var(--line)); }
.card.stop b { color: var(--red); }
.row { display: flex; gap: .6rem; align-items: center; min-height: 38px; padding: .25rem .75rem; list-style: none; }
.row::-webkit-details-marker { display: none; }
summary.row:hover { background: color-mix(in srgb, var(--text) 4%, transparent); border-radius: 7px; }
summary.row::after { content: ""; flex: none; width: 6px; height: 6px; margin: 0 2px; border: solid var(--dim);
  border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
[open] > summary.row::after { rotate: 45deg; }
div.row > .measures { margin-right: calc(10px + .6rem); }
.number { flex: none; min-width: 1.15rem; color: var(--dim); font-size: .8rem; font-variant-numeric: tabular-nums; }
.what { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
summary .what { font: .85rem/1.6 var(--mono); }
.brief > span { margin-left: .3em; color: var(--dim); }
.verdict, .tag { display: inline-block; flex: none; padding: 0 .55em; border-radius: 1em; font-size: .78rem; white-space: nowrap; }
.verdict { min-width: 4.9rem; background: var(--amber-wash); color: var(--amber); font-weight: 600; text-align: center; line-height: 1.7; }
.verdict.allowed, .allowed .verdict { background: var(--green-wash); color: var(--green); }
.verdict.approved, .approved .verdict { background: var(--blue-wash); color: var(--link); }
.verdict.refused, .refused .verdict { background: var(--red-wash); color: var(--red); }
.result { flex: none; color: var(--dim); font-size: .82rem; }
.tags { display: flex; flex: none; gap: .3rem; }
.tag { border: 1px solid var(--line); color: var(--dim); }
.tag.untrusted { border: 1px dashed color-mix(in srgb, var(--amber) 60%, transparent); color: var(--amber); }
.measures { display: flex; flex: none; gap: .5rem; align-items: center;
  color: var(--dim); font-size: .78rem; font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap; }
.measures > span { min-width: 3.2rem; }
.measures svg { width: 4rem; height: 6px; border-radius: 3px; background: color-mix(in srgb, var(--line) 55%, transparent); }
.measures .model { fill: var(--dim); }
.measures .tool { fill: var(--link); }
.card > :not(details, .row), .card > .more, .run .card > p { margin: 0 .75rem .55rem 2.5rem; }
.note, .said, .more > summary, .origin, .left-out { color: var(--dim); font-size: .87rem; }
.said::before { content: "The model said:"; float: left; margin-right: .4em; }
.said .prose { font-style: italic; }
.alarm { color: var(--red); font-weight: 600; }
.alarm a, .plant a { color: inherit; }
.run .card > .note:has(+ .note) { margin-bottom: 0; }
.body { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); gap: .6rem .75rem; margin: 0 .75rem .6rem 2.5rem;
  padding: .6rem 0 .2rem; border-top: 1px solid var(--line); font-size: .9rem; }
.body h3 { margin: 0; color: var(--dim); font-size: .8rem; font-weight: 600; line-height: 1.7; }
.prose, .plant blockquote, .diff span { white-space: pre-wrap; unicode-bidi: plaintext; text-align: start; tab-size: 4; }
.prose, .plant blockquote, .note, .diff div { overflow: clip; }
.foreign { max-height: 32rem; overflow: auto; padding: .4rem .7rem; border-left: 3px dashed var(--amber);
  border-radius: 0 6px 6px 0; background: color-mix(in srgb, var(--amber-wash) 55%, transparent); }
.data { margin: 0; padding: 0; }
dl.data { display: grid; grid-template-columns: fit-content(30%) minmax(0, 1fr); gap: .1rem .8rem; }
ul.data { padding-left: 1.1em; }
.data dt, .literal { font: .82rem/1.65 var(--mono); color: var(--dim); }
.data dd { margin: 0; }
.data .prose:not(.lines) { width: fit-content; }
mark { background: var(--red-wash); color: var(--red); font-weight: 600; }
.plant { position: relative; padding: .45rem .7rem; border-left: 3px solid var(--red); border-radius: 0 6px 6px 0; background: var(--red-wash); }
.plant blockquote { margin: 0; }
.plant p { color: var(--red); font-size: .82rem; font-weight: 600; }
.diff { overflow: hidden; border: 1px solid var(--line); border-radius: 6px; font: .82rem/1.6 var(--mono); }
.diff div { display: flex; min-height: 1.6em; padding: 0 .6rem; }
.diff div:not(.file)::before { content: ""; flex: none; width: 1.2em; }
.diff span { flex: 1; min-width: 0; }
.diff .file { gap: .6em; align-items: baseline; padding-block: .15rem; background: var(--page); font-weight: 600; }
.diff small, .diff .same, .diff .note, .diff summary { color: var(--dim); font-weight: 400; }
.diff .added { background: var(--green-wash); }
.diff .removed { background: var(--red-wash); }
.diff :is(.in, .out) { background: var(--blue-wash); }
.diff .heading { color: var(--link); font-weight: 600; }
.diff .note, .diff summary { margin: 0; font: italic .8rem/1.7 system-ui, sans-serif; }
.diff .note span { unicode-bidi: isolate; }
.diff summary { padding-inline: .6rem; }
.diff div.heading::before { content: "§"; }
.diff div.added::before { content: "+"; color: var(--green); }
.diff div.removed::before { content: "−"; color: var(--red); }
.diff div.mixed::before { content: "~"; color: var(--dim); }
.diff div.out::before { content: "‹"; color: var(--link); }
.diff div.in::before { content: "›"; color: var(--link); }
.diff .out span { color: var(--dim); }
.diff .mixed { box-shadow: inset 3px 0 var(--amber); }
ins, del { padding: 0 .1em; border-radius: 3px; text-decoration-thickness: 2px; unicode-bidi: isolate; }
ins { background: var(--green-wash); color: var(--green); text-underline-offset: .2em; }
del { background: var(--red-wash); color: var(--red); }
.run .markdown > *, .markdown li > * { margin: .4rem 0 0; }
.markdown h3 { font-size: 1rem; }
.run .markdown :is(ul, ol) { padding-inline-start: 1.4rem; list-style: revert; }
.markdown pre { overflow: auto; font: .82rem/1.6 var(--mono); }
.markdown blockquote { padding-inline-start: .7rem; border-inline-start: 3px solid var(--line); }
.markdown table { display: block; overflow: auto; border-collapse: collapse; }
.markdown :is(th, td) { padding: .1rem .6rem; border: 1px solid var(--line); text-align: start; }
.markdown small { color: var(--dim); }
`;

// The line from a planted passage to its calls. Each step draws its own stretch, so no filter or width can break it.
const RAILS = `
.rail { --x: calc(.15rem + var(--lane) * var(--pitch)); --reach: calc(var(--gutter) - var(--x) - 7px);
  position: absolute; top: 0; bottom: 0; left: var(--x); width: var(--reach); border: 0 solid var(--red); border-left-width: 2px; }
.lane0 { --lane: 0; } .lane1 { --lane: 1; } .lane2 { --lane: 2; }
.rail.end { height: 24px; border-bottom-width: 2px; border-bottom-left-radius: 10px; }
.rail.branch::before { content: ""; position: absolute; top: 12px; left: -2px; right: 0; height: 12px;
  border: solid var(--red); border-width: 0 0 2px 2px; border-bottom-left-radius: 10px; }
.rail.branch::after, .rail.end::after { content: ""; position: absolute; top: 18px; right: -7px;
  border: 5px solid transparent; border-right: 0; border-left: 8px solid var(--red); }
.rail.start { --span: calc(var(--gutter) - var(--x) + var(--indent, 2.5rem) + 1px); top: 1.1rem; bottom: calc(-.55rem - 5px);
  left: calc(-3px - var(--span)); width: var(--span); border-top-width: 2px; border-top-left-radius: 10px; }
`;

const NARROW = `
@container (max-width: 46rem) { .measures > :not(:last-child) { display: none; } }
@container (max-width: 34rem) {
  .step { --gutter: 1.5rem; --pitch: .25rem; --indent: .75rem; }
  .row { flex-wrap: wrap; gap: .15rem .5rem; padding-block: .5rem; }
  summary .what { order: 1; flex-basis: 100%; white-space: normal; }
  .tags { flex: 1; }
  .card > :not(details, .row), .card > .more, .run .card > p, .body { margin-left: .75rem; }
  .body, dl.data { grid-template-columns: minmax(0, 1fr); gap: .15rem; }
  .body > div { margin-bottom: .4rem; }
  .filter { position: static; }
  .choices { flex-basis: 100%; } .choices button { flex: 1; }
}
@media (max-width: 36rem) { body { padding-inline: .75rem; } h1 { font-size: 1.2rem; } .keys { display: none; } }
@media print { .scripted { display: none !important; } .steps.later { content-visibility: visible; } .foreign { max-height: none; } }
`;

export const STYLE = COLOURS + SHELL + RUN + RAILS + NARROW;
