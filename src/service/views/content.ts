// What reading a resource gives.

export interface Content {
  mimeType: string;
  text: string;
}

export const json = (value: unknown): Content => ({
  mimeType: 'application/json',
  text: JSON.stringify(value, null, 1),
});
export const markdown = (text: string): Content => ({ mimeType: 'text/markdown', text });
