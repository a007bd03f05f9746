import { createHash } from 'node:crypto';
import { buildSync } from 'esbuild';

function bundle(entry: string): string {
  const { outputFiles } = buildSync({
    entryPoints: [`src/page/${entry}`],
    bundle: true,
    minify: true,
    write: false,
    target: ['chrome111', 'firefox120', 'safari17.5'],
  });
  return outputFiles.map(({ text }) => text).join('');
}

const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** The run view as one HTML file, whose policy lets nothing run or load but its own script and style. */
export function runViewHtml(): string {
  const script = bundle('main.tsx');
  const style = bundle('styles/page.css');
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; connect-src 'self'; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<!-- Includes elkjs (EPL-2.0, source at https://github.com/kieler/elkjs), Preact, marked, Zod and the MCP SDKs. -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>gatechart</title>
<style>${style}</style>
</head>
<body><script>${script}</script></body>
</html>
`;
}
