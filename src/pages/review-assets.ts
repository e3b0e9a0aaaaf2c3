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
.review .card > .change + .change { margin-top: .8rem; }
.review .diff, .review details { margin-top: .35rem; }
.review .notice { padding: .3rem .6rem; border-radius: 6px; background: var(--amber-wash); color: var(--amber); font-size: .9rem; }
.diff > .mixed::before { content: "~"; color: var(--dim); }
ins, del { padding: 0 .1em; border-radius: 3px; text-decoration-thickness: 2px; }
ins { background: var(--green-wash); color: var(--green); text-underline-offset: .2em; }
del { background: var(--red-wash); color: var(--red); }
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
.finish { position: sticky; bottom: 0; display: flex; gap: 1rem; justify-content: space-between; align-items: center;
  margin-top: 1rem; padding: .7rem 0; border-top: 1px solid var(--line); background: var(--page); color: var(--dim); font-size: .87rem; }
button.primary { padding: .45rem 1rem; border-color: var(--text); background: var(--text); color: var(--page); font-weight: 600; }
@media (max-width: 36rem) { .answer label { flex: 1; padding: .5rem .2rem; text-align: center; white-space: nowrap; }
  .review dl.data { grid-template-columns: minmax(0, 1fr); } }
`;

/** The review's keys and its buttons for many items. It never writes markup. */
export const REVIEW_SCRIPT = `
function count(scope) {
  const all = [...scope.querySelectorAll("[role=radiogroup]")].map((group) => group.querySelector(":checked")?.value);
  const words = [["accept", "accepted"], ["reject", "rejected"], ["comment", "sent back"], [undefined, "left held"]];
  const counts = words.map(([value, word]) => [all.filter((one) => one === value).length, word]);
  return counts.filter(([number]) => number).map((pair) => pair.join(" ")).join(", ");
}

function update() {
  for (const output of document.querySelectorAll("output")) output.textContent = count(output.closest(".card, form"));
}

function choose(scope, value) {
  for (const input of scope.querySelectorAll('input[value="' + value + '"]')) input.checked = true;
  update();
}

function move(by) {
  const stops = [...document.querySelectorAll(".item, .finish button")].filter((stop) => !stop.closest("details:not([open])"));
  const here = stops.findLastIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(here + by, 0)]?.focus();
}

for (const type of ["change", "pageshow"]) addEventListener(type, update);
addEventListener("click", ({ target }) => target.matches("[data-all]") && choose(target.closest(".many"), target.dataset.all));
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest(".item");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) document.forms[0]?.requestSubmit();
  else if (key === "Escape") card?.focus();
  else if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea")) return;
  // Enter on a choice would send the whole form.
  else if (key === "Enter" && target.matches("input")) target.click();
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "t") switchTheme();
  else if ((key === "a" || key === "r") && card) {
    // A key that is held down must not answer for items that nobody has seen.
    if (event.repeat) return;
    choose(card, key === "a" ? "accept" : "reject");
    move(1);
  } else if (key === "c" && card?.matches("article")) {
    choose(card, "comment");
    card.querySelector("textarea")?.focus();
  } else return;
  event.preventDefault();
});
`;
