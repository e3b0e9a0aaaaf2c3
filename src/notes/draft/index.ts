// What the toolbox loads, at the first call that is held or previewed.

export { findActiveContent } from "../active/active.js";
export { applyItems, listAppliedCalls } from "./apply.js";
export { toDraftResult } from "./draft.js";
export { planItems, replayCalls } from "./items.js";
export { listFootprints, previewCalls } from "./preview.js";
