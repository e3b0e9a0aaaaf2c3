/** Every limit of the notes server. docs/reference/notes-tools.md lists them. */
export const LIMITS = {
  noteBytes: 64 * 2 ** 20,
  messageBytes: 128 * 2 ** 20,
  frontMatterLength: 64 * 2 ** 10,
  frontMatterDepth: 32,
  /** Counted after YAML aliases are expanded. */
  frontMatterValues: 20_000,
  queryLength: 1000,
  /** What one call may move or rewrite. All of it is in memory until the change is made. */
  changeBytes: 1024 * 2 ** 20,
  /** The characters of a note in which active content is sought. A change to a longer one that may hold any asks. */
  checkedLength: 2_000_000,
  /** The characters in one page of a note or of a list. */
  pageLength: 16_000,
  historyBytes: 512 * 2 ** 20,
  historyChanges: 20_000,
} as const;
