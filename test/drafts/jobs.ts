export const call = (tool, args = {}) => ({ tool, args });

const TOPICS = ["Plumber", "Passport", "Birthday", "Taxes", "Bike"];

export const INBOX = {
  "inbox.md": TOPICS.map((topic) => `- ${topic}: see to it\n`).join(""),
  "index.md": "# Index\n",
};

/** Read, add five notes, fix one, link them, move them. */
export const INBOX_JOB = [
  call("read_note", { name: "inbox.md" }),
  ...TOPICS.map((title) => call("add_note", { title, body: title === "Taxes" ? "Due in Marhc.\n" : "To do.\n" })),
  call("edit_note", { name: "Taxes.md", find: "Marhc", replace: "March" }),
  call("append_note", { name: "index.md", text: TOPICS.map((topic) => `- [[${topic}]]`).join("\n") }),
  ...TOPICS.map((topic) => call("move_note", { name: `${topic}.md`, to: "projects/" })),
];

export const INBOX_SORTED = {
  "inbox.md": INBOX["inbox.md"],
  "index.md": `# Index\n${TOPICS.map((topic) => `- [[${topic}]]\n`).join("")}`,
  ...Object.fromEntries(
    TOPICS.map((topic) => [`projects/${topic}.md`, topic === "Taxes" ? "Due in March.\n" : "To do.\n"]),
  ),
};

const FILMS = Array.from({ length: 40 }, (_, index) => `films/Film ${index + 1}.md`);
const films = (status) =>
  Object.fromEntries(FILMS.map((name) => [name, `---\nstatus: ${status}\n---\nAbout ${name}.\n`]));

export const [UNSEEN, SEEN] = [films("unseen"), films("seen")];
export const PROPERTY_JOB = FILMS.map((name) => call("edit_note", { name, properties: { status: "seen" } }));
