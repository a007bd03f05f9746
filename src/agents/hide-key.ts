/** Gateways take placeholders such as `test` for a key. Hiding every such word would garble the project's files. */
const shortestSecret = 8;

/** The text without the key that requests are sent with. Unlike `redactor`, it does not go by the environment. */
export function hideKey(text: string, key: string): string {
  const secret = key.trim();
  return secret.length < shortestSecret ? text : text.replaceAll(secret, '[API key]');
}
