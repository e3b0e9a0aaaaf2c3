/** What every page has. */
export const THEME_SCRIPT = `
"use strict";
const root = document.documentElement;
root.classList.add("live");

function switchTheme() {
  const dark = root.dataset.scheme ? root.dataset.scheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.scheme = dark ? "light" : "dark";
}

addEventListener("click", ({ target }) => target.matches("[data-theme]") && switchTheme());
`;

/** A trace's filter and keys. The page reads whole without it, and it never writes markup. */
export const TRACE_SCRIPT = `
const texts = new WeakMap();
const shown = (element) => (element.checkVisibility ? element.checkVisibility() : element.offsetParent !== null);
const folded = (text) => text.normalize("NFC").toLowerCase();

function filter(run) {
  const words = folded(run.querySelector(".filter input").value).split(/\\s+/).filter(Boolean);
  const kind = run.querySelector('.filter [aria-pressed="true"]').dataset.show;
  const steps = run.querySelectorAll(".step");
  let count = 0;
  for (const step of steps) {
    if (words.length > 0 && !texts.has(step)) texts.set(step, folded(step.textContent));
    step.hidden = !((!kind || step.classList.contains(kind)) && words.every((word) => texts.get(step).includes(word)));
    if (!step.hidden) count++;
  }
  for (const group of run.querySelectorAll(".steps")) group.hidden = !group.querySelector(".step:not([hidden])");
  run.querySelector(".filter output").textContent = count === steps.length ? "" : count + " of " + steps.length + " shown";
}

function choose(button) {
  for (const other of button.parentNode.children) other.setAttribute("aria-pressed", other === button);
  filter(button.closest(".run"));
}

function clear(run) {
  run.querySelector(".filter input").value = "";
  choose(run.querySelector(".filter [data-show]"));
}

function openAll(run) {
  const all = [...run.querySelectorAll(".step:not([hidden]) > .card > details")];
  const open = all.some((details) => !details.open);
  for (const details of all) details.open = open;
}

function move(by) {
  const stops = [...document.querySelectorAll(".step summary.row, .step > .card[tabindex]")];
  const here = document.activeElement.closest(".step, .run");
  let at = here ? stops.findIndex((stop) => here.contains(stop)) : -1;
  if (here?.matches(".run") && by > 0) at--;
  for (at += by; stops[at] && !shown(stops[at]); at += by);
  stops[at]?.focus();
}

function reveal(id) {
  const step = document.getElementById(id);
  if (!step?.matches(".step")) return;
  if (step.hidden) clear(step.closest(".run"));
  const details = step.querySelector("details");
  if (details) details.open = true;
  for (let outer = step; (outer = outer.parentElement.closest("details")); ) outer.open = true;
  // Until a group is laid out its height is a guess, which would move the step after the jump.
  for (const group of [step.parentElement, step.parentElement.previousElementSibling]) group?.classList.remove("later");
  step.scrollIntoView();
  step.querySelector("summary.row, [tabindex]").focus({ preventScroll: true });
}

for (const type of ["DOMContentLoaded", "hashchange"]) addEventListener(type, () => reveal(location.hash.slice(1)));
addEventListener("input", ({ target }) => target.matches(".filter input") && filter(target.closest(".run")));
addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest('.run a[href^="#"]');
  if (link) {
    // Left to the browser, the jump would come last and take the focus away.
    event.preventDefault();
    location.hash = link.hash;
    reveal(link.hash.slice(1));
  } else if (target.matches("[data-show]")) choose(target);
  else if (target.matches("[data-open]")) openAll(target.closest(".run"));
});
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const run = target.closest(".run") ?? [...document.querySelectorAll(".run")].find(shown);
  if (key === "Escape" && run) clear(run);
  if (target.matches("input")) {
    if (key !== "Enter" && key !== "Escape") return;
    move(1);
  } else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "t") switchTheme();
  else if (key === "e" && run) openAll(run);
  else if (key === "/" && run) run.querySelector(".filter input").focus();
  else return;
  event.preventDefault();
});
`;
