const MAX_STEM_BYTES = 200;

/** A file name for a title: legal on Windows, macOS and Linux, and one that a wikilink can hold. */
export function toFileName(title: string): string {
  const words = title
    .normalize()
    .replace(/\.md$/i, "")
    .replace(/[<>:"/\\|?*#^[\]`\ufffd\p{Cc}\p{Cs}\p{Bidi_Control}\s]+/gu, " ")
    .replace(/^[. ]+/, "");
  const stem = cut(words, MAX_STEM_BYTES).replace(/[. ]+$/, "") || "Untitled";
  return `${stem.replace(/^(con|prn|aux|nul|(?:com|lpt)[\d¹²³]|conin\$|conout\$)(?= *\.|$)/i, "$1_")}.md`;
}

/** `a/b.md` as `a/b 2.md`, cut if the file's name would be too long. */
export function withSuffix(name: string, suffix: string): string {
  const start = name.lastIndexOf("/") + 1;
  return name.slice(0, start) + cut(name.slice(start, -3), 252 - suffix.length) + suffix + name.slice(-3);
}

function cut(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}
