/** What stands where a secret was. */
export const SECRET_MARK = "[secret]";

const LEAST_SECRET = 4;
// A shorter line of a secret, or stretch of its base64, could be anything.
const LEAST_PART = 12;

/** Takes known secrets out of text and data, also where they stand JSON-, URL- or base64-encoded. */
export class Redactor {
  /** Whether a secret has been replaced, so that the mark in a text may stand for one. */
  hasMasked = false;
  #forms: string[] = [];

  constructor(secrets: readonly string[] = []) {
    for (const secret of secrets) this.add(secret);
  }

  /** Whether it knows no secret, and so changes nothing. */
  get isEmpty(): boolean {
    return this.#forms.length === 0;
  }

  add(secret: string): void {
    if (secret.length < LEAST_SECRET) return;
    this.#forms = [...new Set([...this.#forms, ...listForms(secret)])];
  }

  /** Secrets that overlap go as one, so no end of either is left. Doing it twice changes nothing more. */
  text(text: string): string {
    const found = this.#forms.filter((form) => text.includes(form));
    if (found.length === 0) return text;
    this.hasMasked = true;
    const spans = [...found, SECRET_MARK].flatMap((form) => findSpans(form, text)).sort(([a], [b]) => a - b);
    let clean = "";
    let done = 0;
    for (const [start, end] of spans) {
      if (start >= done) clean += text.slice(done, start) + SECRET_MARK;
      done = Math.max(done, end);
    }
    return clean + text.slice(done);
  }

  /** The value as JSON. Secrets go from its strings, numbers and inner keys, so the JSON stays well-formed. */
  json(value: unknown): string {
    const plain = JSON.stringify(value);
    if (!this.#forms.some((form) => plain.includes(form))) return plain;
    return JSON.stringify(value, (_key, item: unknown) => {
      if (typeof item === "string") return this.text(item);
      if (typeof item === "number") return this.#forms.includes(String(item)) ? this.text(String(item)) : item;
      if (typeof item !== "object" || item === null || Array.isArray(item) || item === value) return item;
      return Object.fromEntries(Object.entries(item).map(([key, inner]) => [this.text(key), inner]));
    });
  }
}

function listForms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  // A diff or a quote puts something before each line of a key that has several.
  const lines = secret.split(/[\r\n]+/).map((line) => line.trim());
  // Inside longer data, the base64 of a secret depends on where it starts, and its ends on its neighbours.
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const parts = [...lines, ...base64.flatMap((part) => [part.toString("base64"), part.toString("base64url")])];
  const plain = [secret, ...parts.filter(({ length }) => length >= LEAST_PART)];
  return [
    ...plain.flatMap((form) => [form, escaped(form), escaped(escaped(form))]),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ "": secret }).toString().slice(1),
  ];
}

function findSpans(form: string, text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) spans.push([at, at + form.length]);
  return spans;
}
