// Calls on long notes that link to each other, and the folder that each leaves.
export const PADDING = "Some words to make the note long. ".repeat(1000);
export const LINKERS = Array.from({ length: 8 }, (_, index) => `n${index}.md`);

/** The folder after `steps` calls, which append and move by turns. */
export function after(steps: number) {
  const [name, up] = Math.floor(steps / 2) % 2 ? ["sub/b.md", "../"] : ["a.md", ""];
  const lines = Array.from({ length: Math.ceil(steps / 2) }, (_, index) => `line ${2 * index}\n`);
  return {
    [name]: `[log](${up}log.md) ${PADDING}`,
    "log.md": `${PADDING}\n${lines.join("")}`,
    ...Object.fromEntries(LINKERS.map((linker) => [linker, `[x](${name}) ${PADDING}`])),
  };
}

export function callAt(step: number) {
  if (step % 2 === 0) return ["append_note", { name: "log.md", text: `line ${step}` }];
  return ["move_note", step % 4 === 1 ? { name: "a.md", to: "sub/b.md" } : { name: "sub/b.md", to: "a.md" }];
}
