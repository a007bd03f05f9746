/** Gateways take placeholders such as `test` for a key. Hiding every such word would garble the project's files. */
const shortestSecret = 8;

/** The text with the API key hidden. */
export function redact(text: string, key: string): string {
  const secret = key.trim();
  return secret.length < shortestSecret ? text : text.replaceAll(secret, '[API key]');
}
