export const REVIEW_STYLE = `
.review { max-width: 52rem; margin-inline: auto; }
.review p { margin: .4rem 0 0; }
.review .facts b { color: var(--text); font-size: 1rem; }
.review section { margin-top: 1.5rem; }
.review section > header { display: flex; flex-wrap: wrap; gap: .5rem; justify-content: space-between; align-items: center; }
.review h2 { margin: 0; font-size: 1rem; }
.review .warning h2, .review .own_file h2 { color: var(--red); }
.review h3 { margin: 0; font: 600 .87rem/1.7 var(--mono); }
.review h3 .verdict { min-width: 4rem; margin-right: .3rem; font-family: system-ui, sans-serif; }
.verdict.add { background: var(--green-wash); color: var(--green); }
.verdict.edit, .verdict.move, .verdict.restore { background: var(--blue-wash); color: var(--link); }
.verdict.delete { background: var(--red-wash); color: var(--red); }
.review .plant, .review .card { margin-top: .6rem; }
.review .card { padding: .7rem .8rem; scroll-margin: 2rem 0 5rem; }
.review .card > :not(details, .row) { margin: .4rem 0 0; }
.review .card > :first-child { margin-top: 0; }
.review .diff, .review details { margin-top: .35rem; }
.review .notice { padding: .3rem .6rem; border-radius: 6px; background: var(--amber-wash); color: var(--amber); font-size: .9rem; }
.review .notice p { margin: 0; }
.review .notice blockquote + p { margin-top: .5rem; }
.review blockquote { margin: .2rem 0; padding-inline-start: .6rem; border-inline-start: 3px solid; color: var(--text);
  font: .82rem/1.6 var(--mono); white-space: pre-wrap; }
.review .plant blockquote { padding: 0; border: 0; font: inherit; }
.review .lost { margin-top: 1rem; padding-block: .5rem; max-height: 24rem; overflow: auto; }
.review .search input { width: min(100%, 22rem); }
.overview h2:not(:first-child) { margin-top: 1.2rem; }
.review .card > .change + .change, .each > .file { margin-top: .8rem; }
.change > header { display: flex; flex-wrap: wrap; gap: .2rem .6rem; align-items: center; }
.change > header > :first-child { flex: 1 1 12rem; }
.change h4 { margin: 0; font: 600 .82rem/1.7 var(--mono); }
.change small { color: var(--dim); font-weight: 400; }
.change > header button { padding-block: .1rem; font-size: .8rem; }
.many > article, .each > :not(summary) { content-visibility: auto; contain-intrinsic-size: auto 9rem; }
.leave { color: var(--dim); font: .8rem/1.6 system-ui, sans-serif; white-space: nowrap; cursor: pointer; }
.leave input { margin: 0; vertical-align: -.15em; }
.leave:has(:checked) { color: var(--red); }
.review .pick { margin: 0; }
.review .pick + .pick { border-top: 1px solid var(--line); }
.pick > .leave { display: block; padding: 0 .6rem .15rem; text-align: end; }
.pick:has(:checked) > div, .file:has(> header :checked) .diff, .file:has(.rewrite) :is(.diff, .notice) { opacity: .45; }
.file:has(.rewrite) .pick > .leave { display: none; }
.file:has(.rewrite)::after { content: "Your text is written as it stands here. The diff and the warnings are for the model's."; color: var(--dim); font-size: .8rem; }
.rewrite { display: block; width: 100%; margin-top: .4rem; padding: .4rem .6rem; border: 1px solid var(--link); border-radius: 6px;
  background: var(--page); color: inherit; font: .82rem/1.6 var(--mono); unicode-bidi: plaintext; resize: vertical; }
.review ul { margin: .3rem 0 0; padding-inline-start: 1.3rem; }
.review .card > .answer { display: flex; flex-wrap: wrap; gap: .4rem; align-items: center; margin-top: .7rem; }
.answer label { padding: .25rem .7rem .25rem .5rem; border: 1px solid var(--line); border-radius: 6px; font-size: .87rem; cursor: pointer; }
.answer input { margin: 0; vertical-align: -.1em; accent-color: currentColor; }
.answer label:has(:checked) { border-color: currentColor; font-weight: 600; }
.answer .accept:has(:checked) { background: var(--green-wash); color: var(--green); }
.answer .reject:has(:checked) { background: var(--red-wash); color: var(--red); }
.answer .comment:has(:checked) { background: var(--blue-wash); color: var(--link); }
.answer textarea { display: none; flex-basis: 100%; padding: .4rem .6rem; border: 1px solid var(--line); border-radius: 6px;
  background: var(--page); color: inherit; font: inherit; resize: vertical; }
.answer:has(.comment :checked, .reject :checked) textarea { display: block; }
.finish > .notice { flex-basis: 100%; }
.finish { position: sticky; bottom: 0; display: flex; flex-wrap: wrap; gap: .5rem 1rem; justify-content: space-between; align-items: center;
  margin-top: 1rem; padding: .7rem 0; border-top: 1px solid var(--line); background: var(--page); color: var(--dim); font-size: .87rem; }
button.primary { padding: .45rem 1rem; border-color: var(--text); background: var(--text); color: var(--page); font-weight: 600; }
@media (max-width: 36rem) { .answer label { flex: 1; padding: .5rem .2rem; text-align: center; white-space: nowrap; }
  .review dl.data { grid-template-columns: minmax(0, 1fr); } }
`;
