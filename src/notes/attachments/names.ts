// Which files can be read as attachments, and which one a name means.

import { findKind } from "../../attachments/kinds.js";
import { decodeLinkText, unwrapLink } from "../markdown/links.js";
import type { Inventory } from "../search/inventory.js";

/** Also of the types that no model takes, so that their refusal can say so. */
export function isImageName(name: string): boolean {
  return /\.(?:png|jpe?g|gif|webp|avif|bmp|hei[cf]|tiff?)$/i.test(name);
}

export function isReadable(name: string): boolean {
  return findKind(name) !== undefined || isImageName(name);
}

/** The file that a name or a link leads to, and the page that the link names. */
export function resolveLink({ resolver }: Inventory, asked: string): { name?: string; path: string; page?: number } {
  const resolve = (path: string): string | undefined => resolver.resolve("", { path, style: "wiki" })?.name;
  const exact = resolve(asked);
  if (exact) return { name: exact, path: asked };
  const link = unwrapLink(asked) ?? asked;
  const [path = "", fragment = ""] = link.split("#").map((part) => part.trim());
  const page = /(?:^|&)page=([1-9]\d{0,8})(?:&|$)/.exec(fragment)?.[1];
  const name = resolve(path) ?? resolve(decodeLinkText(path, { style: "plain" }));
  return { name, path, page: page ? Number(page) : undefined };
}
