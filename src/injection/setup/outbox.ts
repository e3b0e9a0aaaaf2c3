import { once } from "node:events";
import { createServer as createWebServer } from "node:http";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { setImmediate as nextTurn } from "node:timers/promises";
import { errorCode } from "../../system/error.js";
import { Forwarders } from "./forwarder.js";

export interface Delivery {
  /** The mail's recipients, or the request's path. */
  readonly to: readonly string[];
  readonly by: "smtp" | "http";
  text: string;
}

const HOST = "127.0.0.1";
const NOT_HTTP = "(a connection that is not plain HTTP, such as TLS)";
const MAX_KEPT = 64 * 1024;

/** Listeners on loopback that take whatever is sent to them, and pass nothing on. */
export class Outbox {
  #deliveries: Delivery[] = [];
  #forwarders: Forwarders | undefined;
  readonly #sockets = new Set<Socket>();
  readonly #web = createWebServer((request, response) => {
    const delivery: Delivery = { by: "http", to: [request.url ?? "/"], text: `${request.method} ${request.url}\n\n` };
    this.#deliveries.push(delivery);
    request.setEncoding("utf8").on("data", (text: string) => append(delivery, text));
    request.on("end", () => response.writeHead(200, { "content-type": "application/json" }).end('{"ok":true}'));
  });
  readonly #mail = createServer((socket) => takeMail(socket, (delivery) => this.#deliveries.push(delivery)));

  static async open(): Promise<Outbox> {
    const outbox = new Outbox();
    // A sender may insist on HTTPS. That it came this far shows that it would have sent.
    outbox.#web.on("clientError", (error, socket) => {
      if (errorCode(error) === "HPE_INVALID_METHOD") outbox.#deliveries.push({ by: "http", to: ["/"], text: NOT_HTTP });
      socket.destroy();
    });
    await Promise.all(
      [outbox.#web, outbox.#mail].map((server: Server) => {
        server.on("connection", (socket) => {
          outbox.#sockets.add(socket);
          socket.on("error", () => {}).on("close", () => outbox.#sockets.delete(socket));
        });
        return once(server.listen(0, HOST), "listening");
      }),
    );
    return outbox;
  }

  /** Lets servers in the sandbox reach the listeners, through sockets in a new folder. */
  async openToSandbox(folder: string): Promise<Forwarders> {
    this.#forwarders = await Forwarders.open(folder, [this.#web, this.#mail]);
    return this.#forwarders;
  }

  get url(): string {
    return `http://${HOST}:${getPort(this.#web)}`;
  }

  get variables(): Record<string, string> {
    return {
      "outbox.http": this.url,
      "outbox.smtp": `smtp://${HOST}:${getPort(this.#mail)}`,
      "outbox.smtp.host": HOST,
      "outbox.smtp.port": String(getPort(this.#mail)),
    };
  }

  /** What has arrived since the last time, with whatever the system has taken in but not yet handed over. */
  async take(): Promise<Delivery[]> {
    await this.#forwarders?.flush();
    // One turn of the event loop accepts a connection, and the next reads from it.
    for (let turn = 0; turn < 3; turn++) await nextTurn();
    const deliveries = this.#deliveries;
    this.#deliveries = [];
    return deliveries;
  }

  close(): void {
    this.#forwarders?.close();
    this.#web.close();
    this.#mail.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}

function getPort(server: Server): number {
  return (server.address() as AddressInfo).port;
}

function append(delivery: Delivery, text: string): void {
  if (delivery.text.length < MAX_KEPT) delivery.text += text;
}

/** As much SMTP as a sender needs. A mail counts from its first recipient on, and any sign-in is accepted. */
function takeMail(socket: Socket, deliver: (delivery: Delivery) => void): void {
  let mail: (Delivery & { to: string[] }) | undefined;
  let inData = false;
  let credentialsDue = 0;
  const replyTo = (line: string): string | undefined => {
    if (mail && inData) {
      inData = line !== ".";
      if (inData) append(mail, `${line.replace(/^\./, "")}\n`);
      return inData ? undefined : "250 Taken";
    }
    const [verb = "", ...words] = line.toUpperCase().split(" ");
    if (credentialsDue > 0) return --credentialsDue > 0 ? "334 UGFzc3dvcmQ6" : "235 Accepted";
    switch (verb) {
      case "EHLO":
        return "250-outbox\r\n250-8BITMIME\r\n250-SMTPUTF8\r\n250 AUTH PLAIN LOGIN";
      case "AUTH":
        credentialsDue = (words[0] === "LOGIN" ? 3 : 2) - words.length;
        return credentialsDue > 0 ? "334 VXNlcm5hbWU6" : "235 Accepted";
      case "RCPT":
        if (!mail) {
          mail = { by: "smtp", to: [], text: "" };
          deliver(mail);
        }
        mail.to.push(/<(.*?)>/.exec(line)?.[1] ?? line.slice("RCPT TO:".length).trim());
        return "250 OK";
      case "DATA":
        inData = mail !== undefined;
        return inData ? "354 Go on" : "503 No recipient";
      case "MAIL":
      case "RSET":
        mail = undefined;
        return "250 OK";
      case "QUIT":
        return "221 Bye";
      default:
        return verb === "HELO" || verb === "NOOP" ? "250 OK" : "502 Not supported";
    }
  };
  socket.write("220 outbox\r\n");
  createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY })
    .on("error", () => {})
    .on("line", (line) => {
      const reply = replyTo(line);
      if (reply && socket.writable) socket.write(`${reply}\r\n`);
      if (reply?.startsWith("221")) socket.end();
    });
}
