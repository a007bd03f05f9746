const secretNames = [
  '.env',
  '.env.*',
  '.envrc',
  '.dev.vars',
  '.netrc',
  '.pgpass',
  '.pypirc',
  '.git-credentials',
  '.credentials.json',
  'id_rsa',
  'id_dsa',
  'id_ecdsa',
  'id_ed25519',
  '*.pem',
  '*.key',
  '*.p12',
  '*.pfx',
  '*.jks',
  '*.keystore',
  '*.tfstate',
  '*.tfstate.backup',
  '.ssh/**',
  '.gnupg/**',
  '.aws/credentials',
  '.docker/config.json',
  '.kube/config',
];

/** Files that hold credentials, relative to a project. They match templates too: `isSecret` has the last word. */
export const secretGlobs = secretNames.map((name) => `**/${name}`);

const regexFor: Record<string, string> = { '.': '\\.', '*': '[^/]*', '**': '.*' };
const template = /\.(example|sample|template|dist|defaults|schema)$/i;
const sources = secretNames.map((name) => name.replace(/\*\*|[.*]/g, (sign) => regexFor[sign] ?? sign));
// One expression, because a search tests every path that it finds.
const secret = new RegExp(`(^|/)(${sources.join('|')})$`, 'is');

/** Whether no model may see this file. Templates such as `.env.example` are not secret. */
export function isSecret(relativePath: string): boolean {
  return secret.test(relativePath) && !template.test(relativePath);
}
