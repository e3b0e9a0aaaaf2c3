// read_file.

import type { Extracted, Extractor } from "../attachments/extractor.js";
import { findKind, type Kind } from "../attachments/kinds.js";
import { isImageName } from "../notes/attachments/names.js";
import { hashVersion } from "../notes/files/encoding.js";
import type { PageSize } from "../notes/serving/page-size.js";
import { findPageStart, paginateText } from "../notes/serving/paging.js";
import { sha256 } from "../system/data.js";
import { Refusal } from "../system/refusal.js";
import { quoted } from "../system/visible.js";
import type { Args, Result } from "./definitions.js";
import type { FilesFolder } from "./folder.js";
import { isBinary, openText } from "./text.js";

export class FileReader {
  #extractor: Extractor | undefined;
  /** Without it, each page would cost as much as the whole document. */
  #last: { readonly key: string; readonly extracted: Extracted } | undefined;

  constructor(private readonly folder: FilesFolder) {}

  /** A file that is text comes as it is, whatever its ending, since `edit_file` needs a canvas's exact text. */
  async read(args: Args<"read_file">, size: PageSize): Promise<Result<"read_file">> {
    const { folder } = this;
    const item = folder.find(args.path);
    const [target, head] = [folder.follow(item), { path: item.path }];
    const kind = findKind(target.path);
    const content = target.kind === "file" && (kind || isImageName(target.path)) && folder.tree.read(target.path).bytes;
    if (content && isBinary(content)) {
      const { showDocument, showImage } = await import("../notes/attachments/showing.js");
      if (!kind) return { ...head, ...showImage(item.path, content) };
      return showDocument(item.path, await this.#extract(kind, content), args, size, head);
    }
    const { bytes, text, notice } = openText(folder, item);
    if ((args.page ?? 1) > 1) throw new Refusal(`${quoted(item.path)} has no numbered pages. Leave out page.`);
    const source = { whole: text, start: 0, end: text.length, version: hashVersion(bytes) };
    return paginateText(source, findPageStart(source, args.cursor, "file"), size, (page) => ({
      ...head,
      ...page,
      trust: "untrusted",
      ...(notice && { notice }),
    }));
  }

  close(): void {
    this.#extractor?.close();
    this.#extractor = undefined;
  }

  async #extract(kind: Kind, bytes: Buffer): Promise<Extracted> {
    const key = `${kind} ${sha256(bytes)}`;
    if (this.#last?.key === key) return this.#last.extracted;
    this.#extractor ??= new (await import("../attachments/extractor.js")).Extractor();
    const extracted = await this.#extractor.extract(kind, bytes, { urgent: true });
    if (extracted.kind === "text") this.#last = { key, extracted };
    return extracted;
  }
}
