import { imageDimensionsFromData } from "image-dimensions";
import { pluralize } from "./visible.js";

/** A picture that a model can be shown. */
export interface Image {
  readonly mediaType: string;
  /** In base64. */
  readonly data: string;
}

// What every provider that takes images accepts.
const TYPES = ["png", "jpeg", "webp", "gif"];
const MAX_BYTES = 3_750_000;
const MAX_PIXELS = 8000;
export const IMAGE_LIMITS = `a PNG, JPEG, WebP or GIF of up to ${MAX_BYTES / 1e6} MB and ${MAX_PIXELS} pixels a side`;
/** In one request. */
export const MAX_IMAGES = 20;

/** The image, by what its bytes are and not by what it is said to be. Undefined if no model would take it. */
export function toImage(bytes: Buffer): Image | undefined {
  const { type = "", width = 0, height = 0 } = (bytes.length <= MAX_BYTES && imageDimensionsFromData(bytes)) || {};
  if (!TYPES.includes(type) || Math.min(width, height) < 1 || Math.max(width, height) > MAX_PIXELS) return undefined;
  return { mediaType: `image/${type}`, data: bytes.toString("base64") };
}

/** What stands in a result's text for binary data. */
export function describeBinary(what: string, base64: string, fate = "left out"): string {
  return `[${what}, ${pluralize(Buffer.byteLength(base64, "base64"), "byte")}, ${fate}]`;
}
