import { expect, test } from "vitest";
import { rewriteEvents } from "../../src/system/events.js";

test("an event is rewritten whole however it arrives, and keeps what a client needs to reconnect", async () => {
  const sent = "retry: 50\r\nid: 1\r\ndata:\r\n\r\n: ping\r\n\r\nevent: message\r\ndata: é\r\ndata: b\r\n\r\ndata: cut";
  const body = ReadableStream.from([...Buffer.from(sent)].map((byte) => Uint8Array.of(byte)));
  expect(await rewriteEvents(new Response(body), (data) => data.toUpperCase()).text()).toBe(
    "retry: 50\nid: 1\ndata: \n\nevent: message\ndata: É\ndata: B\n\n",
  );
});
