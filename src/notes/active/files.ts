// The files that something runs or obeys by itself, whatever they hold.

import { posix } from "node:path";

/** They act through their name and place, so to move one is as much as to write it. */
const BY_NAME: readonly (readonly [RegExp, string])[] = [
  [/(?:^|\/)\./, "a hidden file, which programs take settings from"],
  [
    /(?:^|\/)(?:agents|claude|gemini|qwen|skill|copilot-instructions)(?:\.(?:local|override))?\.md$/i,
    "a file that AI agents take as their instructions",
  ],
  [
    /(?:^|\/)(?:package\.json|deno\.jsonc?|composer\.json|opencode\.jsonc?|pyproject\.toml|setup\.(?:py|cfg)|conftest\.py|requirements[^/]*\.txt|cargo\.toml|build\.rs|go\.mod|gemfile|rakefile|(?:gnu)?makefile|justfile|cmakelists\.txt|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|dockerfile|(?:docker-)?compose\.ya?ml)$/i,
    "a manifest or a build file",
  ],
];

const BY_KIND: readonly (readonly [RegExp, string])[] = [
  [/\.(?:sh|bash|zsh|fish|ps1|bat|cmd|vbs|command|desktop|lnk|url|webloc)$/i, "a script or a shortcut"],
];

/** An editor of notes opens these by itself. Elsewhere they are source code. */
const AMONG_NOTES: typeof BY_KIND = [
  ...BY_KIND,
  [/\.(?:base|canvas|svg|x?html?)$/i, "a file that can load or run things when it is opened"],
];

export interface FileKind {
  /** Completes "NAME is …". */
  readonly what: string;
  /** Whether it would act just the same under its earlier name. */
  actedAs(path: string): boolean;
}

/** Undefined for a file that is only data or source code. */
export function classifyFile(path: string, text: string, isOutside = false): FileKind | undefined {
  const named = BY_NAME.find(([pattern]) => pattern.test(path));
  if (named) return { what: named[1], actedAs: (earlier) => earlier === path };
  const isScript = /^#! ?\//.test(text) && !/\.md$/i.test(path);
  const what =
    (isOutside ? BY_KIND : AMONG_NOTES).find(([pattern]) => pattern.test(path))?.[1] ??
    (isScript ? "a script" : undefined);
  const toExtension = (name: string): string => posix.extname(name).toLowerCase();
  return what === undefined ? undefined : { what, actedAs: (earlier) => toExtension(earlier) === toExtension(path) };
}
