/** The start of a text, on one line. */
export function excerpt(text: string, characters: number): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > characters ? `${line.slice(0, characters)}…` : line;
}
