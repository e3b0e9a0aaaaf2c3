/** The review's keys, search and text fields. It keeps the answers across a reload, and never writes markup. */
export const REVIEW_SCRIPT = `
const all = (selector, scope = document) => [...scope.querySelectorAll(selector)];
const fold = (text) => text.normalize().toLowerCase();
const findChoice = (card) => card.querySelector("[type=radio]:checked");
const ask = (question) => fetch(location.href, { headers: { "holdfast-ask": question } });
const ENDED = "This review has ended, and nothing was taken from this tab. The terminal says what was applied.";
const texts = new WeakMap();
const implied = new Set();
let isSent = false;

function say(text) {
  Object.assign(document.querySelector("[role=alert]"), { textContent: text, hidden: false });
}

function count(scope) {
  const chosen = all("[role=radiogroup]", scope).map((group) => findChoice(group)?.value);
  const words = [["accept", "accepted"], ["reject", "rejected"], ["comment", "sent back"], [undefined, "left held"]];
  const counts = words.map(([value, word]) => [chosen.filter((one) => one === value).length, word]);
  counts.push([all(".leave :checked", scope).length, "left out"], [all(".rewrite", scope).length, "edited"]);
  return counts.filter(([number]) => number).map((pair) => pair.join(" ")).join(", ");
}

function update() {
  for (const output of all("output")) output.textContent = count(output.closest(".card, form"));
  const refused = all("[type=radio]:checked:not([value=accept])");
  const names = new Set(refused.map(({ name }) => name));
  const orderOf = (element) => Number(element.closest("article").dataset.order);
  const first = refused.reduce((least, input) => Math.min(least, orderOf(input)), Infinity);
  for (const notice of all("[data-needs]"))
    notice.hidden = notice.dataset.needs ? !names.has(notice.dataset.needs) : first >= orderOf(notice);
  save();
}

const listFields = () => [...new FormData(document.forms[0])].filter(([name, value]) => value || name.startsWith("text-"));

function save() {
  try {
    if (!isSent) sessionStorage.setItem(location.pathname, JSON.stringify(listFields()));
  } catch {
    say("This browser cannot keep your answers across a reload.");
  }
}

function restore() {
  const fields = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");
  const [values, ticked] = [new Map(fields), new Set(fields.map(String))];
  for (const input of all("[type=radio], [type=checkbox]")) if (ticked.has(input.name + "," + input.value)) input.checked = true;
  for (const field of all("textarea")) if (values.has(field.name)) field.value = values.get(field.name);
  for (const button of all("[data-text]"))
    if (values.has("text-" + button.dataset.text)) openField(button, values.get("text-" + button.dataset.text));
  update();
}

/** Takes only the undecided, and only what the search has left wholly in view, unless it is about one card. */
function choose(scope, value) {
  for (const card of scope.matches("article") ? [scope] : all("article", scope)) {
    const input = card.querySelector("label:not([hidden]) > [value=" + value + "]");
    if (input && (card === scope || !(card.hidden || card.querySelector(".file[hidden]") || findChoice(card)))) input.checked = true;
  }
  update();
}

function openField(button, text) {
  const field = document.createElement("textarea");
  Object.assign(field, { className: "rewrite", name: "text-" + button.dataset.text, dir: "auto", value: text });
  Object.assign(field, { rows: Math.min(text.split("\\n").length + 1, 25), ariaLabel: "The text that will be written" });
  button.closest(".file").append(field);
  button.closest("article").querySelector(".accept")?.removeAttribute("hidden");
  button.dataset.label = button.textContent;
  button.textContent = "Discard my text";
  return field;
}

async function toggleField(button) {
  const open = button.closest(".file").querySelector(".rewrite");
  if (open) {
    if (!confirm("Discard what you wrote?")) return;
    open.remove();
    const choice = findChoice(button.closest("article"));
    if (choice && (implied.has(choice) || button.closest(".conflict"))) choice.checked = false;
    button.textContent = button.dataset.label;
    return update();
  }
  const left = all(".pick :checked", button.closest(".file")).map(({ value }) => value.split(".")[1]);
  const reply = await ask(["text", button.dataset.text, ...left].join(" ")).catch(() => say(ENDED));
  if (reply?.ok && !button.closest(".file").querySelector(".rewrite")) openField(button, await reply.json()).focus();
  else if (reply && !reply.ok) say(await reply.text());
  if (button.closest(".conflict")) accept(button);
  else update();
}

/** To correct an item is to want it. One that has a question of its own still needs its own answer. */
function accept(control) {
  const card = control.closest("article");
  if (findChoice(card) || !card.closest(".changes, .conflict")) return update();
  choose(card, "accept");
  implied.add(findChoice(card));
}

function search(box) {
  const sought = fold(box.value.trim());
  const holds = (element) => {
    if (!texts.has(element)) texts.set(element, fold(all("h3, h4, .diff > :not(.same), .data", element).map((part) => part.textContent).join("\\n")));
    return texts.get(element).includes(sought);
  };
  const files = all("article .file");
  for (const file of files) file.hidden = sought !== "" && !holds(file);
  for (const card of all("article")) card.hidden = sought !== "" && !card.querySelector(".file:not([hidden])") && !(card.querySelector(".data") && holds(card));
  for (const group of all(".card.many, .change:has(> .each)")) group.hidden = !group.querySelector(".each > :not(summary, [hidden])");
  const found = files.filter((file) => !file.hidden).length;
  for (const details of all(".each")) details.open = sought !== "" && found <= 100;
  for (const part of all(".overview, .lost")) part.hidden = sought !== "";
  box.nextElementSibling.textContent = sought && found + " of " + files.length + " files";
}

async function finish() {
  if (isSent) return;
  isSent = true;
  const reply = await fetch(location.href, { method: "POST", body: new URLSearchParams(listFields()), redirect: "manual", headers: { "holdfast-ask": "finish" } }).catch(() => say(ENDED));
  if (reply?.type === "opaqueredirect") {
    sessionStorage.removeItem(location.pathname);
    return location.reload();
  }
  isSent = false;
  if (reply) say(await reply.text());
}

async function checkRound() {
  if (isSent || document.hidden) return;
  const reply = await ask("round " + document.forms[0].round.value).catch(() => say(ENDED));
  if (reply && !reply.ok) say(await reply.text());
}

function move(by) {
  const stops = all(".item, .finish button").filter((stop) => !stop.closest("details:not([open]), [hidden]"));
  const here = stops.findLastIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(here + by, 0)]?.focus();
}

addEventListener("DOMContentLoaded", restore);
addEventListener("visibilitychange", checkRound);
addEventListener("submit", (event) => {
  event.preventDefault();
  finish();
});
addEventListener("input", ({ target }) => {
  if (target.type === "search") search(target);
  else if (target.matches("[type=checkbox], .rewrite")) accept(target);
  else if (target.type === "radio") update();
  else save();
});
addEventListener("click", ({ target }) => {
  const box = document.querySelector("[type=search]");
  if (target.matches("[data-all]")) choose(target.closest(".many"), target.dataset.all);
  else if (target.matches("[data-text]")) toggleField(target);
  else if (target.matches("[data-find]")) {
    search(Object.assign(box, { value: target.dataset.find }));
    box.focus();
  }
});
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const card = target.closest(".item");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) finish();
  else if (key === "Escape" && card) card.focus();
  // Enter in a field would send the whole form.
  else if (key === "Enter" && target.matches("input")) target.type === "search" ? move(1) : target.click();
  else if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, [type=search]")) return;
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "t") switchTheme();
  else if (key === "/") document.querySelector("[type=search]")?.focus();
  else if ((key === "a" || key === "r") && card) {
    // A key that is held down must not answer for items that nobody has seen.
    if (event.repeat) return;
    choose(card, key === "a" ? "accept" : "reject");
    move(1);
  } else if (key === "c" && card?.matches("article")) {
    choose(card, "comment");
    card.querySelector(".answer textarea")?.focus();
  } else if (key === "e" && card?.matches("article")) card.querySelector(".file:not([hidden]) [data-text]")?.click();
  else return;
  event.preventDefault();
});
`;
