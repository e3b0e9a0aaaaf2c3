export type Unit = "page" | "slide" | "sheet";

export type Extracted =
  | {
      readonly kind: "text";
      /** With no `unit`, one text. A page with no text keeps its place, as an empty string. */
      readonly pages: readonly string[];
      readonly unit?: Unit;
      /** Whole sentences on what is missing: pages that gave no text, or a cut at a limit. */
      readonly notice?: string;
    }
  | {
      readonly kind: "none";
      /** Completes "NAME gave no text: …", with the next step and a full stop. */
      readonly reason: string;
      /** The cause is not in the file, so the result should not be kept. */
      readonly isTemporary?: true;
    };

/** What a reader makes of a file. Pages are read one by one, so that a limit stops the work. */
export interface PageSource {
  readonly pages: Iterable<string>;
  readonly unit?: Unit;
  /** Sentences for the notice. A reader may add to them until its last page is read. */
  readonly notices?: readonly string[];
}

/** A file gives no text. The message is the `reason`. */
export class NoText extends Error {}

export function damaged(detail: string): NoText {
  return new NoText(`it is damaged (${detail}). Open it in its own program and save a new copy.`);
}

export function encrypted(): NoText {
  return new NoText("it is encrypted. Save a copy with no password.");
}
