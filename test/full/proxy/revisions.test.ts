import { describe } from "vitest";
import { testPassing } from "../../proxy/passing.js";

describe("between a host and a server of the older era", () => testPassing("legacy", "legacy"));
describe("between a host and a server of the newer era", () => testPassing("modern", "modern"));
