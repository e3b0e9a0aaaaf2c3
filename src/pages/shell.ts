import { createHash } from "node:crypto";
import { type Html, html } from "./html.js";
import { SCRIPT } from "./script.js";
import { STYLE } from "./style.js";

interface Page {
  readonly title: string;
  readonly body: Html;
  /** More CSS, written in the source. It may use the colours that style.ts names. */
  readonly style?: string;
}

/** One self-contained file. Its policy lets only its own style and script run: no request, no `style` attribute. */
export function renderPage({ title, body, style = "" }: Page): string {
  const css = STYLE + style;
  const policy = `default-src 'none'; style-src ${hashForPolicy(css)}; script-src ${hashForPolicy(SCRIPT)}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
${html`<title>${title}</title>`}
<style>${css}</style>
<script>${SCRIPT}</script>
</head>
<body>
<header class="masthead"><b>Holdfast</b><button type="button" data-theme class="scripted">Light / dark</button></header>
<main>${body}</main>
<footer class="keys scripted"><kbd>j</kbd> <kbd>k</kbd> next and previous step · <kbd>Enter</kbd> open · <kbd>e</kbd> open all · <kbd>/</kbd> filter · <kbd>t</kbd> theme</footer>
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
