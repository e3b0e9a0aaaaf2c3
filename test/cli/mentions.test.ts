import { expect, test } from "vitest";
import { completeMention, findMentions, listNoteNames } from "../../src/cli/chat/mentions.js";
import { folderWith } from "../support/files.js";

test("a mention ends before punctuation, and an address is none", () => {
  const message = 'Mail ana@example.com about @plan, (@trips/rome.md) and @"My note"? See @plan. 看看 @旅行。';
  expect(findMentions(message)).toEqual(["plan", "trips/rome.md", "My note", "旅行"]);
});

test.each([
  ["See @t", ["@today-ish ", "@trips/"]],
  ["See @TRIPS/", ['@"trips/Rome in May" ', '@"trips/oslo" ']],
  ['See @"trips/Rome i', ['@"trips/Rome in May" ']],
  ["@osl", ["@trips/oslo "]],
  ["ana@t", undefined],
])("%s is completed folder by folder, or by a note's own name", (line, hits) => {
  expect(completeMention(line, () => ["trips/Rome in May", "trips/oslo", "today-ish"])?.[0]).toEqual(hits);
});

test("no excluded name is completed, nor one that could steer the terminal", () => {
  const folder = folderWith({ "a.md": "", "b\u202e.md": "", "private/c.md": "", "d.png": "" });
  expect(listNoteNames({ folder, exclude: ["private"] })).toEqual(["a"]);
});
