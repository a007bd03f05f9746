/** Fits text into `characters` by keeping its head and tail, cut at lines. `rest` says how to get all of it. */
export function clip(text: string, characters: number, rest: string): string {
  if (text.length <= characters) return text;
  const gap = (cut: number) => `\n[${cut} characters cut. ${rest}]\n`;
  const half = Math.max(0, Math.floor((characters - gap(text.length).length) / 2));
  const lineEnd = text.lastIndexOf('\n', half);
  const lineStart = text.indexOf('\n', text.length - half - 1) + 1;
  // A line too long to leave out whole is cut in the middle, though never inside a character.
  const head = text.slice(0, lineEnd > half / 2 ? lineEnd : half).replace(/[\ud800-\udbff]$/, '');
  const tail = text
    .slice(lineStart > 0 && text.length - lineStart > half / 2 ? lineStart : text.length - half)
    .replace(/^[\udc00-\udfff]/, '');
  return head + gap(text.length - head.length - tail.length) + tail;
}
