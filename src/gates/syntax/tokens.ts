export type Language = 'js' | 'python' | 'rust' | 'go' | 'java';

export interface Token {
  text: string;
  line: number;
  /** Set on the first token of a line. */
  indent?: number;
}

const extensions: [RegExp, Language][] = [
  [/\.[cm]?[jt]sx?$/, 'js'],
  [/\.pyi?$/, 'python'],
  [/\.rs$/, 'rust'],
  [/\.go$/, 'go'],
  [/\.java$/, 'java'],
];

export function languageOf(path: string): Language | undefined {
  return extensions.find(([extension]) => extension.test(path))?.[1];
}

const slashComment = /\/\/.*|\/\*[\s\S]*?\*\//;
const quoted = /"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'/;
const template = /`(?:\\[\s\S]|\$\{(?:[^`{}]|`[^`]*`|\{[^{}]*\})*\}|[^`\\])*`/;
const regex = /\/(?<=(?:^|[(,=:[!&|?{;]|=>|\breturn)\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\/[a-z]*/;
const wordOrOperator = /[\p{L}\p{N}_$]+|[=!]==?|=>|->|::|\+\+|--|\.\.\.|&&=?|\|\|=?|\?\?=?|[-+*/%&|^<>:]=|\S/u;

/** `kept` is tried first: it is for comments that the toolchain obeys. */
function lexer(comment: RegExp, literals: RegExp[], kept = /(?!)/): RegExp {
  const tokens = [...literals, wordOrOperator].map(({ source }) => source).join('|');
  return new RegExp(`${kept.source}|(?<gap>\\s+|${comment.source})|${tokens}`, 'gu');
}

const lexers: Record<Language, RegExp> = {
  js: lexer(slashComment, [quoted, template, regex]),
  python: lexer(/#.*|\\\r?\n[ \t]*/, [
    new RegExp(String.raw`[rbfuRBFU]{0,2}(?:"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|${quoted.source})`),
  ]),
  rust: lexer(slashComment, [/b?r(?<fence>#*)"[\s\S]*?"\k<fence>/, /"(?:\\[\s\S]|[^"\\])*"/, /'(?:\\.[^']*|[^'\\])'/]),
  go: lexer(slashComment, [quoted, /`[^`]*`/], /\/\/go:\w+.*|\/\/ ?(?:[Uu]nordered o|O)utput:.*(?:\s*\/\/.*)*/),
  java: lexer(slashComment, [/"""[\s\S]*?"""/, quoted]),
};

/** The code's tokens, without comments, and with strings spelled one way. */
export function tokensOf(source: string, language: Language): Token[] {
  const tokens: Token[] = [];
  let line = 1;
  let indent: number | undefined = 0;
  for (const match of source.replaceAll('\r\n', '\n').matchAll(lexers[language])) {
    const [text] = match;
    const lines = text.includes('\n') ? text.split('\n') : [];
    if (match.groups?.gap === undefined) {
      tokens.push({ text: respelled(text), line, indent });
      indent = undefined;
    } else if (lines.length > 1 && !text.startsWith('\\')) indent = lines.at(-1)?.length;
    line += Math.max(lines.length - 1, 0);
  }
  return tokens;
}

function respelled(text: string): string {
  if (text.startsWith('//')) return text.replace(/\s+/g, ' ');
  if (text.startsWith('/')) return text.replace(/[a-z]+$/, (flags) => [...flags].sort().join(''));
  if (!/["'`]$/.test(text)) return text;
  const [, prefix, , content] = /^(\w{0,2})("""|'''|["'`])([\s\S]*)\2$/.exec(text) ?? [];
  if (prefix === undefined || content === undefined) return text;
  const kind = text.startsWith('`') && content.includes('${') ? 'f' : prefix.toLowerCase().replace('u', '');
  const plain = content.replace(/\\([\s\S])/g, (pair, escaped) => (`'"\``.includes(escaped) ? escaped : pair));
  const holes = text.startsWith('`') ? /\$\{[^}]*\}/g : /(?<!\{)\{(?!\{)[^}]*\}/g;
  const tidy = (code: string) => code.replace(/\s+/g, '').replaceAll("'", '"');
  return `${kind}"${kind.includes('f') ? plain.replace(holes, tidy) : plain}"`;
}

export function isName(text: string): boolean {
  return /^[\p{L}_$][\p{L}\p{N}_$]*$/u.test(text);
}

export function isString(text: string): boolean {
  return text.length > 1 && text.endsWith('"');
}
