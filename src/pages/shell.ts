import { createHash } from "node:crypto";
import { type Html, html } from "./html.js";
import { THEME_SCRIPT, TRACE_SCRIPT } from "./script.js";
import { STYLE } from "./style.js";

interface Page {
  readonly title: string;
  readonly body: Html;
  /** More CSS, written in the source. It may use the colours that style.ts names. */
  readonly style?: string;
  /** For a page that posts a form to its own address: its script and its keys, in place of a trace's. */
  readonly form?: { readonly script: string; readonly keys: Html };
}

const TRACE_KEYS = html`<kbd>j</kbd> <kbd>k</kbd> next and previous step · <kbd>Enter</kbd> open · <kbd>e</kbd> open all · <kbd>/</kbd> filter · <kbd>t</kbd> theme`;

/** One self-contained file. Its policy lets only its own style and script run: no request elsewhere, no `style` attribute. */
export function renderPage({ title, body, style = "", form }: Page): string {
  const css = STYLE + style;
  const script = THEME_SCRIPT + (form?.script ?? TRACE_SCRIPT);
  const policy = `default-src 'none'; style-src ${hashForPolicy(css)}; script-src ${hashForPolicy(script)}; img-src data:; base-uri 'none'; form-action '${form ? "self" : "none"}'${form ? "; connect-src 'self'" : ""}`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="${form ? "same-origin" : "no-referrer"}">
<link rel="icon" href="data:,">
${html`<title>${title}</title>`}
<style>${css}</style>
<script>${script}</script>
</head>
<body>
<header class="masthead"><b>Holdfast</b><button type="button" data-theme class="scripted">Light / dark</button></header>
<main>${body}</main>
<footer class="keys scripted">${form?.keys ?? TRACE_KEYS}</footer>
</body>
</html>
`;
}

/** Whether a file's text came from `renderPage`. */
export function isPage(text: string): boolean {
  return text.startsWith("<!doctype html>") && text.includes('<header class="masthead"><b>Holdfast</b>');
}

function hashForPolicy(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
