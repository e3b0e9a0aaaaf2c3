// Which blocks of code are only shown. A plugin can give any other name a meaning: Dataview, Bases and Templater build
// addresses from what notes hold, PlantUML sends its text to a server, and an admonition is rendered as Markdown.

import { holdsAddress } from "./addresses.js";
import { decodeEntities } from "./parser.js";

const SHOWN = new Set(
  `abap ada apache apacheconf applescript arduino asciidoc asm astro autohotkey awk bash basic bat batch bib bibtex c c#
  c++ cc cfg cjs clj clojure cmake cmd cobol coffee coffeescript conf config console cpp cron crontab crystal cs csharp
  css csv cuda cypher d dart diff docker dockerfile dotenv editorconfig elisp elixir elm emacs-lisp env erl erlang ex
  f# fish fortran fsharp gdscript gherkin git gitconfig gitignore glsl go golang gql gradle graphql groovy h handlebars
  haskell hbs hcl hlsl hpp hs htaccess htm html http ini ipython java javascript jinja jinja2 jl jq js json json5 jsonc jsonl jsx
  julia kotlin kql kt latex less liquid lisp log lua make makefile markdown math mathjax matlab md mdx mjs mysql nasm nginx nim
  nix none nu objc objective-c objectivec ocaml org output pascal patch perl pgsql php pl plain plaintext plsql postgres
  postgresql powershell prisma prolog properties proto protobuf ps ps1 pseudo pseudocode pug pwsh py pycon python
  python3 r racket raw rb regex rs rst ruby rust sass scala scheme scss sed sh shell shell-session shellscript shellsession
  smalltalk solidity sparql sql sqlite svelte svg swift systemd tcl terminal terraform tex text tf toml tree ts tsql tsv
  tsx twig txt typescript v vb vba vbnet verilog vhdl vim viml vue wasm wat wgsl xml xsl xslt yaml yml zig zsh`.split(
    /\s+/,
  ),
);

/** Whether a block is only ever highlighted. `info` is what follows its opening fence. */
export function isShown(info: string): boolean {
  // Line numbers and a title are for the highlighter. Other options can have an extension run the block.
  const language = info
    .replace(
      /\{[\d ,-]*\}|\s(?:title|filename|name|hl_lines|linenums)=(?:"[\w ./-]*"|[\w./-]+)|\s(?:showLineNumbers|copy)\b/g,
      "",
    )
    .trim();
  return language === "" || SHOWN.has(language.toLowerCase().replace("plain text", "text"));
}

/** Whether a block is drawn or searched with no script and no request. `holdsActive` tells that of Markdown or HTML. */
export function isInertBlock(info: string, code: string, holdsActive: (markup: string) => boolean): boolean {
  if (isShown(info)) return true;
  if (info === "tasks") return isPlainTasksQuery(code);
  if (info === "mermaid") return isPlainDiagram(code, holdsActive);
  return info === "query";
}

/** A placeholder is JavaScript, and its value could complete an instruction. Here it can only be the text to look for. */
const FILE_FILTER =
  /^[ \t>]*(?:path|folder|root|filename) (?:includes|does not include) \{\{query\.file\.\w+\}\}[ \t]*$/gim;

/** The Tasks plugin runs JavaScript after `filter by function`, `sort by function` and `group by function`. */
export function isPlainTasksQuery(query: string): boolean {
  // A template's `{{date}}` has been filled in by the time that its note is shown.
  const rest = query.replace(FILE_FILTER, "").replace(/\{\{date(?:[+-]\d+\w)?(?::[\w-]+)?\}\}/g, "");
  return !/by[\s\\>]+function|\{\{|\\\s*$/im.test(rest);
}

/** Settings, a node's data, interactions and styles can each hold an address, in YAML, JSON or CSS with its escapes. */
const DIAGRAM_EXTRAS =
  /%%\s*\{|^[ \t>]*---|@\s*\{|\b(?:url|image-set|src)\s*\(|\\(?!n)|(?:^|;)[ \t>]*(?:click|callback|links?|properties|details)\s|\$(?:sprite|link)/im;

function isPlainDiagram(code: string, holdsActive: (markup: string) => boolean): boolean {
  // Mermaid writes a character reference with `#` in place of `&`.
  const decoded = decodeEntities(code.replace(/&?#(\d+);/g, "&#$1;").replace(/#([a-z]\w*);/gi, "&$1;"));
  return [code, decoded].every((text) => !DIAGRAM_EXTRAS.test(text) && !holdsAddress(text) && !holdsActive(text));
}
