// Accepts all that a run holds, as `holdfast review` does for a user who says yes.
import { reviewed } from "../support/review.js";

console.log(JSON.stringify(await reviewed(process.argv[2])));
