/** To parse a note's links costs about as much as this many scans of its text for a name. */
const SCANS_PER_PARSE = 3;

/** How a `LinkTable` reads the notes. */
export interface LinkReader {
  /** False only if the note has none of the links that are sought. */
  mayLink(name: string): boolean;
  /** The `linkKey` of each of its links. Undefined if it cannot be read. */
  listKeys(name: string): readonly string[] | undefined;
}

/**
 * Finds the notes that may link to a name. A note is scanned at each search, until it has stayed the same for so many
 * that it pays to file it under its links. It stays filed under those that it loses.
 */
export class LinkTable {
  readonly #filed = new Map<string, Set<string>>();
  /** How often each has been scanned. */
  readonly #unfiled: Map<string, number>;

  constructor(names: readonly string[]) {
    this.#unfiled = new Map(names.map((name) => [name, 0]));
  }

  markChanged(name: string): void {
    this.#unfiled.set(name, 0);
  }

  find(keys: readonly string[], reader: LinkReader): string[] {
    const found: string[] = [];
    for (const [name, scans] of this.#unfiled) {
      const own = scans < SCANS_PER_PARSE ? undefined : reader.listKeys(name);
      if (own) {
        for (const key of own) this.#filed.set(key, (this.#filed.get(key) ?? new Set<string>()).add(name));
        this.#unfiled.delete(name);
      } else {
        this.#unfiled.set(name, scans + 1);
        if (reader.mayLink(name)) found.push(name);
      }
    }
    return [...found, ...keys.flatMap((key) => [...(this.#filed.get(key) ?? [])])];
  }
}
