/** A library has no terminal, so what the user must know goes out as process warnings. */
export function warn(notices: readonly string[]): void {
  for (const notice of notices) process.emitWarning(notice, "HoldfastWarning");
}
