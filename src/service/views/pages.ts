import { limits } from '../../limits.ts';
import { Refusal } from '../../refusal.ts';

/** Where each page of a text starts. Pages end at a line, unless one line is longer than a page. */
function pageStarts(text: string): number[] {
  const starts = [0];
  for (let start = 0; text.length - start > limits.replyCharacters; starts.push(start)) {
    const length = text.slice(start, start + limits.replyCharacters).lastIndexOf('\n') + 1;
    start += length || limits.replyCharacters;
  }
  return starts;
}

/** The page of a resource that its URI's `?page=` asks for, with the way to the next. */
export function pageOf(text: string, uri: string): string {
  const url = new URL(uri);
  const page = Number(url.searchParams.get('page') ?? 1);
  const starts = pageStarts(text);
  if (starts[page - 1] === undefined) {
    throw new Refusal(`There is no such page: ask for one from 1 to ${starts.length}.`);
  }
  if (page === starts.length) return text.slice(starts[page - 1]);
  url.searchParams.set('page', String(page + 1));
  return `${text.slice(starts[page - 1], starts[page])}\n[page ${page} of ${starts.length}; next: ${url}]`;
}
