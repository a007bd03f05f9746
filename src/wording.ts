/** The first few, and how many more. */
export function listed(items: string[], shown = 3): string {
  const more = items.length - shown;
  return items.slice(0, shown).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export const listedFiles = (paths: string[]) => listed(paths, 8);

export const bullets = (items: string[]) => items.map((item) => `- ${item}`).join('\n');

/** A status or an outcome as a person reads it: `needs review` for `needs_review`. */
export const inWords = (name: string) => name.replaceAll('_', ' ');

/** The start of a text, on one line. */
export function excerpt(text: string, characters: number): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > characters ? `${line.slice(0, characters)}…` : line;
}
