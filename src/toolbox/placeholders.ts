import { collectStrings, type Json } from "../system/json.js";
import { type Redactor, SECRET_MARK } from "../system/redact.js";

// What a result has in place of binary data, and of the part that did not fit.
const LEFT_OUT = /\[[^[\]\n]{1,200}, [\d,]+ bytes?, left out\]|\[Cut here: [\d,]+ characters? left out\./;

/** Why the arguments must not be sent, if they repeat what Holdfast showed the model in place of the real text. */
export function placeholderIn(args: Json, redactor: Redactor): string | undefined {
  for (const text of collectStrings(args)) {
    const found = redactor.hasMasked && text.includes(SECRET_MARK) ? SECRET_MARK : LEFT_OUT.exec(text)?.[0];
    if (!found) continue;
    return (
      `The arguments hold "${found}", which Holdfast showed you in place of the real text. Writing it would destroy ` +
      "that text. Change only the other parts, with a tool that edits in place, or tell the user."
    );
  }
  return undefined;
}
