import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { deflateSync } from "node:zlib";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { Extractor } from "../../src/attachments/extractor.js";
import { docx, officeParts, pdf, pdfObjects, pdfOfObjects, xml, zip } from "../support/documents.js";

const base = (text: string) => ["base", Buffer.from(text)] as const;
const text = (page: string) => ({ kind: "text", pages: [page] });
const none = (reason: string) => ({ kind: "none", reason: expect.stringContaining(reason) });

function open(options?: ConstructorParameters<typeof Extractor>[0]): Extractor {
  const extractor = new Extractor(options);
  onTestFinished(() => extractor.close());
  return extractor;
}

test("urgent files go first, a damaged one stops nothing, and the caller keeps its bytes", async () => {
  const extractor = open({ inputMb: 1 });
  const file = docx("a");
  const order: unknown[] = [];
  const jobs = [
    extractor.extract("docx", file),
    extractor.extract("docx", Buffer.from("no")),
    extractor.extract(...base("c")),
    extractor.extract(...base("d"), { urgent: true }),
    extractor.extract("pdf", Buffer.alloc(2 ** 20 + 1)),
  ];
  await Promise.all(jobs.map(async (job) => order.push(await job)));
  expect(order).toEqual([none("over 1 MB"), text("a"), text("d"), none("damaged"), text("c")]);
  expect(file).toEqual(docx("a"));
});

test("a file that takes too long is given up, and the next one gets its turn", async () => {
  const extractor = open({ seconds: 0.001 });
  const results = await Promise.all(["a", "b"].map((page) => extractor.extract("pdf", pdf(page))));
  expect(results).toEqual([none("took too long"), none("took too long")]);
});

test("a PDF that needs too much memory costs only that file", async () => {
  const extractor = open({ pdfMb: 32 });
  const stream = deflateSync(Buffer.alloc(2 ** 25, " "), { level: 1 }).toString("latin1");
  const objects = pdfObjects("").with(
    4,
    `<</Filter/FlateDecode/Length ${stream.length}>>\nstream\n${stream}\nendstream`,
  );
  const results = await Promise.all([pdfOfObjects(objects), pdf("b")].map((file) => extractor.extract("pdf", file)));
  expect(results).toMatchObject([none("in 32 MB of memory"), text("b")]);
});

test("a file that fills the heap costs only that file", async () => {
  const extractor = open({ heapMb: 16 });
  const file = zip(officeParts(xml("w:document", "<w:br/>".repeat(700_000))), 0);
  const jobs = [extractor.extract("docx", file), extractor.extract(...base("b"))];
  expect(await Promise.all(jobs)).toEqual([none("in 16 MB of memory"), text("b")]);
});

test("the thread ends when it is idle, and starts again", async () => {
  const extractor = open({ idleMs: 1 });
  const ended = new Promise((resolve) => process.once("worker", (worker) => worker.once("exit", resolve)));
  await extractor.extract(...base("a"));
  await ended;
  expect(await extractor.extract(...base("b"))).toEqual(text("b"));
});

test("closing answers every job, with a result that is not to be kept", async () => {
  const extractor = open();
  const jobs = [extractor.extract(...base("a")), extractor.extract(...base("b"))];
  extractor.close();
  jobs.push(extractor.extract(...base("c")));
  expect(await Promise.all(jobs)).toMatchObject(Array(3).fill({ kind: "none", isTemporary: true }));
});

test("only an urgent job keeps the process alive", async () => {
  const contents = `import { Extractor } from "./src/attachments/extractor.js";
    const extractor = new Extractor();
    console.log((await extractor.extract("base", Buffer.from("urgent"), { urgent: true })).pages[0]);
    extractor.extract("pdf", Buffer.from("background")).then(console.log);`;
  const [script] = buildSync({
    stdin: { contents, resolveDir: "." },
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
  }).outputFiles;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script!.text]);
  expect(stdout).toBe("urgent\n");
});
