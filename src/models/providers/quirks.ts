import type { Image } from "../../system/images.js";
import type { Message } from "../model.js";
import type { Failure } from "./failure.js";

/**
 * What some servers demand of a history and others refuse, so that it cannot be done for all. Each is known by the
 * model's name, or else learnt from the server's first refusal.
 */
const QUIRKS = {
  /** A call's id has nine letters and digits. */
  shortIds: { model: /(?:mi[sx]|dev|mini|code|magi|pix)s?tral/i, refusal: /tool call ids?\b.*\blength (?:of )?9/is },
  /** A turn has calls or text, and not both. */
  bareCalls: { model: /mistral-(?:nemo|7b)|mixtral/i, refusal: /either content or tool_calls, but not both/i },
  /** Every turn of the model's has reasoning. */
  reasoning: {
    model: /deepseek/i,
    refusal: /reasoning_content.*(?:must be passed|missing)|missing.*reasoning_content/is,
  },
  noImages: {
    model: undefined,
    refusal: /multimodal|image_url|image input|(?:not|n't) support (?:\w+ )?(?:images?|vision)/i,
  },
} as const;

export type Quirk = keyof typeof QUIRKS;

/** What is known of the histories that one model's server refuses. */
export class Quirks {
  readonly #known: Set<Quirk>;
  /** The images, and the turns whose signed reasoning, the server would not take. */
  readonly #refused = new WeakSet<Image | Message>();

  /** `id` is left out for a provider that serves only its own models. */
  constructor(id = "") {
    this.#known = new Set(listQuirks().filter((quirk) => QUIRKS[quirk].model?.test(id)));
  }

  has(quirk: Quirk): boolean {
    return this.#known.has(quirk);
  }

  add(quirk: Quirk): void {
    this.#known.add(quirk);
  }

  refuses(part: Image | Message): boolean {
    return this.#refused.has(part);
  }

  /** Takes a failure of a request with these messages. True if the next one will differ. */
  learn(
    { details: { said = "", kind } }: Failure,
    messages: readonly Message[],
    notify: (notice: string) => void,
  ): boolean {
    const images = this.has("noImages")
      ? []
      : messages.flatMap((one) => (one.role !== "assistant" && one.images) || []);
    const quirk = listQuirks().find(
      (one) => !this.has(one) && QUIRKS[one].refusal.test(said) && (one !== "noImages" || images.length > 0),
    );
    if (quirk) {
      this.add(quirk);
      if (quirk === "noImages") notify("The model takes no images, so it is told that they are left out.");
      return true;
    }
    const signed = messages.filter((turn) => turn.role === "assistant" && turn.state);
    if (kind === "request" && REFUSED_STATE.test(said) && this.#refuse(signed)) return true;
    // A damaged image is refused in many words, and would end every later request too.
    if ((kind !== "request" && !/image/i.test(said)) || !this.#refuse(images)) return false;
    notify("The provider refused a request with images, so it is asked again without them.");
    return true;
  }

  #refuse(parts: readonly (Image | Message)[]): boolean {
    const fresh = parts.filter((part) => !this.#refused.has(part));
    for (const part of fresh) this.#refused.add(part);
    return fresh.length > 0;
  }
}

const REFUSED_STATE = /signature|thinking|bound to a different|encrypted.content|reasoning/i;

function listQuirks(): Quirk[] {
  return Object.keys(QUIRKS) as Quirk[];
}
