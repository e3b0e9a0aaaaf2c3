export type Kind = "pdf" | "docx" | "pptx" | "xlsx" | "odf" | "canvas" | "base";

const EXTENSIONS: Record<Kind, readonly string[]> = {
  pdf: ["pdf"],
  docx: ["docx", "docm", "dotx", "dotm"],
  pptx: ["pptx", "pptm", "potx", "potm", "ppsx", "ppsm"],
  xlsx: ["xlsx", "xlsm", "xltx", "xltm"],
  odf: ["odt", "ott", "ods", "ots", "odp", "otp", "odg", "otg"],
  canvas: ["canvas"],
  base: ["base"],
};

const KINDS = new Map(
  Object.entries(EXTENSIONS).flatMap(([kind, endings]) => endings.map((ending) => [`.${ending}`, kind as Kind])),
);

/** The kind of a file whose text can be extracted, by its extension in any case. */
export function findKind(name: string): Kind | undefined {
  return KINDS.get(name.slice(name.lastIndexOf(".")).toLowerCase());
}
