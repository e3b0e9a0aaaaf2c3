/** Cuts a stream into lines, since MCP on stdio has one message a line. */
export class LineFramer {
  /** Undefined while the rest of a line that is too long is passed over. */
  #parts: Buffer[] | undefined = [];
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
    private readonly onTooLong: () => void,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(0x0a); end >= 0; end = chunk.indexOf(0x0a, start)) {
      const [parts, tail] = [this.#parts, chunk.subarray(start, end)];
      [this.#parts, this.#bytes, start] = [[], 0, end + 1];
      if (parts) this.onLine((parts.length > 0 ? Buffer.concat([...parts, tail]) : tail).toString());
    }
    if (!this.#parts || start === chunk.length) return;
    this.#parts.push(chunk.subarray(start));
    this.#bytes += chunk.length - start;
    if (this.#bytes <= this.maxBytes) return;
    this.#parts = undefined;
    this.onTooLong();
  }
}
