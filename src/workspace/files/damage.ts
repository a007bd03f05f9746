import { parseXml } from '@rgrove/parse-xml';
import { parse as parseToml, TomlError } from 'smol-toml';
import { parseAllDocuments } from 'yaml';
import { messageOf } from '../../refusal.ts';
import { textOf } from './content.ts';
import { jsonTree } from './json.ts';
import { lineAt } from './lines.ts';

// Damage that shows in a written file itself, and that no check may be looking for.

/** Gives or throws a text's first fault. */
type Parser = (text: string) => string | undefined;

const json =
  (isStrict: boolean): Parser =>
  (text) => {
    const { fault } = jsonTree(text, { allowTrailingComma: !isStrict, disallowComments: isStrict });
    return fault && `line ${fault.line}, ${fault.cause}`;
  };

const yaml: Parser = (text) =>
  parseAllDocuments(text, { prettyErrors: false })
    .flatMap(({ errors }) => errors)
    .map(({ message, pos }) => `line ${lineAt(text, pos[0])}, ${message}`)[0];

/** A file is judged as the first of the formats that its name allows and that it was in before. */
const formats: [names: RegExp, format: string, parser: Parser][] = [
  // Tools' settings, most of which have hidden names or lie in hidden folders, may have comments.
  [/^(?!(.*\/)?(\.|[tj]sconfig|(biome|deno|turbo)\.)).*\.(json|ipynb|webmanifest)$/, 'JSON', json(true)],
  [/\.(jsonc?|code-workspace)$/, 'JSON', json(false)],
  [/\.ya?ml$/, 'YAML', yaml],
  [/\.toml$/, 'TOML', (text) => void parseToml(text, { integersAsBigInt: 'asNeeded' })],
  [
    /\.(xml|svg|xsd|xslt?|xaml|plist|resx|props|targets|[cf]sproj)$/,
    'XML',
    (text) => void parseXml(text, { ignoreUndefinedEntities: true }),
  ],
];

/** Parsing more would hold up every other call. */
const mostCharacters = 1_000_000;

function faultIn(text: string, parser: Parser): string | undefined {
  try {
    return parser(text);
  } catch (error) {
    const [cause] = messageOf(error).replace('Invalid TOML document: ', '').split('\n');
    return error instanceof TomlError ? `line ${error.line}, ${cause}` : cause;
  }
}

const hasConflict = (text: string) => /^<{7} /m.test(text) && /^>{7} /m.test(text);

/** What a write breaks. A file that did not parse before, as a template does not, is not the write's doing. */
export function damageTo(path: string, before: Buffer, after: Buffer): string[] {
  const text = textOf(after);
  if (hasConflict(text)) return [`${path} contains merge conflict markers.`];
  if (text.length > mostCharacters) return [];
  const allowed = formats.filter(([names]) => names.test(path.toLowerCase()));
  const faults = allowed.map(([, , parser]) => faultIn(text, parser));
  if (faults[0] === undefined) return [];
  const old = before.length > 0 ? textOf(before) : undefined;
  const index = allowed.findIndex(([, , parser]) => old === undefined || faultIn(old, parser) === undefined);
  return faults[index] ? [`${path} is not valid ${allowed[index]?.[1]}: ${faults[index]}.`] : [];
}
