import { crc32, inflateRawSync } from "node:zlib";
import { errorCode } from "../../system/error.js";
import { MEGABYTE, OverLimit } from "./limits.js";
import { damaged, encrypted } from "./result.js";

interface Entry {
  readonly isEncrypted: boolean;
  readonly isStored: boolean;
  readonly checksum: number;
  readonly packedSize: number;
  readonly offset: number;
}

/** In the place of a size or an offset: the real one is in a ZIP64 record. */
const WIDE = 0xffffffff;

/**
 * A ZIP archive whose parts are unpacked on demand, within one budget. fflate's reader would cut a part at the size
 * that its header claims, and checks no checksum.
 */
export class Archive {
  readonly #entries: Map<string, Entry>;
  #room: number;

  constructor(
    private readonly bytes: Buffer,
    private readonly maxMegabytes: number,
  ) {
    this.#room = maxMegabytes * MEGABYTE;
    try {
      this.#entries = new Map(listEntries(bytes));
    } catch {
      throw damaged("it is not a whole ZIP archive");
    }
  }

  has(name: string): boolean {
    return this.#entries.has(toKey(name));
  }

  read(name: string): Buffer {
    const entry = this.#entries.get(toKey(name));
    if (!entry) throw damaged("a part is missing");
    if (entry.isEncrypted) throw encrypted();
    const content = this.#unpack(entry);
    if (!content || content.length > this.#room) {
      throw new OverLimit(`it is too large, at over ${this.maxMegabytes} MB unpacked`);
    }
    this.#room -= content.length;
    if (crc32(content) !== entry.checksum) throw damaged("a part fails its checksum");
    return content;
  }

  /** Undefined if it does not fit the budget. */
  #unpack({ offset, packedSize, isStored }: Entry): Buffer | undefined {
    try {
      const start = offset + 30 + this.bytes.readUInt16LE(offset + 26) + this.bytes.readUInt16LE(offset + 28);
      const packed = this.bytes.subarray(start, start + packedSize);
      return isStored ? packed : inflateRawSync(packed, { maxOutputLength: this.#room + 1 });
    } catch (error) {
      if (errorCode(error) === "ERR_BUFFER_TOO_LARGE") return undefined;
      throw damaged("a part does not unpack");
    }
  }
}

/** Office ignores a name's case, and some writers use backslashes. */
function toKey(name: string): string {
  return name.replaceAll("\\", "/").replace(/^\//, "").toLowerCase();
}

/** The central directory, as PKWARE's APPNOTE lays it out. Throws if that lies outside the bytes. */
function* listEntries(bytes: Buffer): Generator<[string, Entry]> {
  const wide = (at: number): number => Number(bytes.readBigUInt64LE(at));
  const end = bytes.lastIndexOf("PK\x05\x06");
  let at = end < 0 ? -1 : bytes.readUInt32LE(end + 16);
  if (at === WIDE) at = wide(wide(end - 12) + 48);
  while (bytes.readUInt32LE(at) === 0x02014b50) {
    const extra = at + 46 + bytes.readUInt16LE(at + 28);
    const extraEnd = extra + bytes.readUInt16LE(at + 30);
    let field = extra;
    while (field < extraEnd && bytes.readUInt16LE(field) !== 1) field += 4 + bytes.readUInt16LE(field + 2);
    let widened = 0;
    const [, packedSize = 0, offset = 0] = [24, 20, 42]
      .map((place) => bytes.readUInt32LE(at + place))
      .map((value) => (value === WIDE ? wide(field + 4 + 8 * widened++) : value));
    yield [
      toKey(bytes.toString("utf8", at + 46, extra)),
      {
        isEncrypted: (bytes.readUInt16LE(at + 8) & 1) === 1,
        isStored: bytes.readUInt16LE(at + 10) === 0,
        checksum: bytes.readUInt32LE(at + 16),
        packedSize,
        offset,
      },
    ];
    at = extraEnd + bytes.readUInt16LE(at + 32);
  }
  // Else a damaged record would hide those after it.
  if (bytes.toString("latin1", at, at + 2) !== "PK") throw new RangeError("The directory breaks off.");
}
