import { concatenate, labelled, tidy } from "./flow.js";
import { readGraphics, readMarkup } from "./ooxml-text.js";
import type { Part } from "./parts.js";
import type { PageSource } from "./result.js";
import { type Element, findAll, ownText } from "./xml.js";

export function readPptx(presentation: Part, root: Element): PageSource {
  return { unit: "slide", pages: readSlides(presentation, root) };
}

function* readSlides(presentation: Part, root: Element): Generator<string> {
  for (const entry of findAll(root, "p:sldId")) {
    const slide = presentation.follow(entry);
    const notes = concatenate(slide.list("notesSlide"), (part) => labelled("Notes", readMarkup(part.parse())));
    // The older comments are plain text, and the newer ones have paragraphs.
    const comments = concatenate(slide.list("comments"), (part) =>
      concatenate(findAll(part.parse(), "p:text", "a:p"), (comment) =>
        labelled("Comment", comment.name === "a:p" ? readMarkup(comment) : ownText(comment)),
      ),
    );
    yield tidy(readMarkup(slide.parse()) + readGraphics(slide) + notes + comments);
  }
}
