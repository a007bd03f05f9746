import { shortestSecret } from '../../redact.ts';

// Which files hold secrets, and which of the values in them are secret.

/** Agents may not open these at all. */
const closedNames = [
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

const settings = ['json', 'yml', 'yaml', 'toml', 'ini', 'cfg', 'conf', 'properties', 'xml'];
const asSettings = (...names: string[]) => names.flatMap((name) => settings.map((ending) => `${name}.${ending}`));

/** Files that are there for secrets, under names that ordinary files have too. Agents read them with the values blanked. */
const privateNames = [
  ...['*.env', '.env-*', '.env_*', '.secrets', '*.tfvars', '*.tfvars.json', '.htpasswd', '.vault-token', '*.token'],
  ...['.mcp.json', 'mcp.json', 'local.settings.json', 'service*account*.json', 'client_secret*.json'],
  ...asSettings('secret', 'secrets', 'secrets.*', '.secrets', '*.secrets', 'credentials'),
];

/** Settings that hold a secret here and there, under a name that says so. */
const mixedNames = [
  ...['.npmrc', '.yarnrc.yml', 'bunfig.toml', 'auth.json', 'gradle.properties', 'wp-config.php', 'local_settings.py'],
  ...asSettings('local', '*.local', '*-local', 'database', '*secret*', '*credentials*'),
];

/** For finding all three kinds. They match templates too. */
export const secretGlobs = [...closedNames, ...privateNames, ...mixedNames].map((name) => `**/${name}`);

const template = /[._-](example|sample|template|dist|defaults|schema)(\.(env|json|ya?ml|toml|tfvars))?$/i;

/** One expression for all the names, because a search tests every path that it finds. */
function matcher(names: string[]): (relativePath: string) => boolean {
  const regexFor: Record<string, string> = { '.': '\\.', '*': '[^/]*', '**': '.*' };
  const sources = names.map((name) => name.replace(/\*\*|[.*]/g, (sign) => regexFor[sign] ?? sign));
  const pattern = new RegExp(`(^|/)(${sources.join('|')})$`, 'is');
  return (path) => pattern.test(path) && !template.test(path);
}

/** Whether no model may see this file. Templates such as `.env.example` are not secret. */
export const isSecret = matcher(closedNames);
/** Whether a file is there for secrets, so that a diff must not show it. */
export const isPrivate = matcher([...closedNames, ...privateNames]);
export const mayHoldSecrets = matcher([...closedNames, ...privateNames, ...mixedNames]);

/** For names written as SOME_NAME. */
export const secretName =
  /(^|_)(\w*TOKEN|SECRET|\w*PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|APIKEY|AUTHORIZATION)(_|$)|_(KEY|AUTH|PWD|SALT|PAT)$/i;
const ordinaryName =
  /(^|_)(NAME|USER|USERNAME|HOST|PORT|ENV|REGION|DIR|PATH|FILE|LEVEL|MODE|BUCKET|MODEL|VERSION|TYPE|COMMAND|DB|DATABASE|SCHEMA|TTL|TIMEOUT|LENGTH|EXPIRY|EXPIRES_IN|HEADER)$/i;
const defaultValue =
  /^(true|false|null|none|undefined|localhost|postgres|password|secret|changeme|example|testing|development|production|default|required|optional|string)$/i;
/** A reference to a variable, or a path or an address: what is secret in a URL is looked for separately. */
const reference =
  /^(\$\{.*\}|\$[A-Z_]+|<.*>|\{\{.*\}\}|[.~]+\/[\w./-]*|\/[a-z\d_./-]*|\/[\w./ -]*\.[a-z]{2,5}|\/Users\/.*|[\w+.-]+:\/\/.*)$/;
const dottedOrWords = /^([a-z\d_+-]+[.@][a-z\d_.@:-]+|.*\s.*|[\d.,:]+|[A-Z]?[a-z]{1,15}|[A-Za-z_]+\/[A-Za-z_]+)$/;

const assignment =
  /([\w.-]{1,100})["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\]|\\.){0,9000})"|'([^']{0,9000})'|([^\s"'{[][^\r\n]{0,9000}))/g;
/** A name and a value, in the other forms that files give them. */
const otherForms = [
  /:\/\/([^/\s:@"']{0,200}):([^/\s"']{1,500})@/g,
  /:\/\/()([^/\s:@"']{20,500})@/g,
  /:\/\/[^\s"']{0,100}(hook)[^\s"']{0,200}\/([\w-]{12,200})/gi,
  /(?<=[?&;:])(\w{0,30}(?:token|secret|password|key|pwd|sig|_auth))=([^&;\s"']{1,2000})/gi,
  /\b(password|bearer|basic)[ \t]+([^\s"'=:]{8,2000})(?=["'=]|[ \t]*$)/gim,
  /["'](-{0,2}[\w-]{0,30}(?:token|secret|password|key))["'],\s*["']([^"']{1,2000})["']/gi,
  /<(password|passphrase|token)>([^<]{1,2000})</g,
  /^()[^:\s]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)$/gm,
];
const looksRandom = (word: string) => /\d/.test(word) && /[a-z]/i.test(word) && /\D\d+\D+\d/.test(word);

const snakeCase = (name: string) => name.replace(/([a-z])([A-Z])/g, '$1_$2').replace(/[.-]/g, '_');

/** The secrets among named values. In a file that is there for secrets, a value counts unless it is plainly ordinary. */
export function secretsAmong(values: [name: string, value: string][], strict: boolean): [string, string][] {
  const isOrdinary = (name: string) => ordinaryName.test(snakeCase(name));
  // A password that is also the name of the user or the database stands all over the project.
  const ordinary = new Set(values.filter(([name]) => isOrdinary(name)).map(([, value]) => value));
  return values.flatMap(([name, value]): [string, string][] => {
    const inUrl = value.includes('://') ? secretsInOtherForms(value).filter(([, each]) => !ordinary.has(each)) : [];
    if (value === '' || ordinary.has(value) || defaultValue.test(value) || reference.test(value)) return inUrl;
    if (secretName.test(snakeCase(name))) {
      // A short word is blanked only beside its name.
      return [[name, value.length < shortestSecret || /^[a-z]{1,7}$/.test(value) ? `${name}=${value}` : value]];
    }
    return strict && value.length >= 8 && !dottedOrWords.test(value) ? [[name, value]] : inUrl;
  });
}

function secretsInOtherForms(text: string): [string, string][] {
  return otherForms
    .flatMap((form) => [...text.matchAll(form)])
    .filter(([, name, value = '']) => value !== name && !defaultValue.test(value) && !reference.test(value))
    .map(([whole, , value = '']) => [
      'password',
      /^[a-z]{0,7}$|^.{0,5}$/.test(value) ? whole.replace('://', '') : value,
    ]);
}

/** The secrets in a file's text, each with a name. It need not parse: a broken file's secrets are no less secret. */
export function secretsIn(text: string, strict: boolean): [name: string, value: string][] {
  const body = text.replace(/-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END \1-----/g, '');
  const values = [...body.matchAll(assignment)].map(([, name = '', double, single, bare = '']): [string, string] => [
    name,
    double ?? single ?? bare.replace(/\s+#.*|,?\s*$/, ''),
  ]);
  const unescaped = values.flatMap(([name, value]): [string, string][] =>
    /\\.|\n/.test(value) ? value.split(/\\n|\r?\n/).map((line) => [name, line.replace(/\\(.)/g, '$1')]) : [],
  );
  // Lines of a key, a file that is nothing but a token, and tokens within addresses and arguments.
  const lines =
    body
      .match(/^[ \t]*[\w+/-]{12,}=*(?=\r?$)/gm)
      ?.map((line) => line.trim())
      .filter((line) => !/^[A-Z_]+=$/.test(line)) ?? [];
  const tokens = body.match(/[A-Za-z\d]{16,}/g)?.filter(looksRandom) ?? [];
  return [
    ...secretsAmong([...values, ...unescaped], strict),
    ...secretsInOtherForms(body).filter(
      ([, secret]) => !values.some(([name, value]) => value === secret && ordinaryName.test(name)),
    ),
    ...(strict ? [...lines, ...tokens] : []).map((value): [string, string] => ['secret', value]),
  ];
}

/** Such as `order-events`. If the project's own source has such a value too, it is a name and not a secret. */
export const isWordLike = (value: string) => /^[a-z]+([-_. ][a-z]+)*$/i.test(value);

/** Any settings file that git ignores may hold a password or a token. */
export const isSettingsFile = (path: string) => new RegExp(`(\\.(${settings.join('|')}|jsonc)|config)$`).test(path);
