import type { Kind, Syntax } from './languages.ts';

/** A file's text, and its lines. */
export class Source {
  private readonly lineStarts = [0];

  constructor(
    readonly text: string,
    readonly syntax: Syntax,
  ) {
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) this.lineStarts.push(at + 1);
  }

  lineAt(offset: number): number {
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }
}

/** A node of a syntax tree that holds no comments, separators or spare brackets. */
export class Node {
  kind: Kind | undefined;
  /** What it is to its parent, in the grammar's words: `name`, `body`, `left`. */
  field: string | undefined;
  parent: Node | undefined;
  children: Node[] = [];
  /** A token's text, or a string's content, spelled one way. */
  value = '';
  private knownForm: string | undefined;

  constructor(
    readonly source: Source,
    public type: string,
    /** False for keywords and operators. */
    readonly isNamed: boolean,
    public start: number,
    readonly end: number,
  ) {}

  get text(): string {
    return this.source.text.slice(this.start, this.end);
  }

  get line(): number {
    return this.source.lineAt(this.start);
  }

  get lastLine(): number {
    return this.source.lineAt(this.end - 1);
  }

  /** Undefined unless it is the first thing on its line. */
  get indent(): string | undefined {
    const { text } = this.source;
    let from = this.start;
    while (text[from - 1] === ' ' || text[from - 1] === '\t') from--;
    return from === 0 || (text[from - 1] === '\n' && text[from - 2] !== '\\')
      ? text.slice(from, this.start)
      : undefined;
  }

  get named(): Node[] {
    return this.children.filter(({ isNamed }) => isNamed);
  }

  /** The same for two nodes that differ only in formatting and comments. */
  get form(): string {
    this.knownForm ??= this.formWith((child) => child.form);
    return this.knownForm;
  }

  /** Its form, given a way to spell its children. Those spelled as nothing are left out. */
  formWith(spell: (child: Node) => string): string {
    if (this.children.length === 0) return this.value === '' ? `(${this.type})` : this.value;
    let form = `(${this.type}`;
    for (const child of this.children) {
      const spelled = spell(child);
      if (spelled !== '') form += ` ${spelled}`;
    }
    return `${form})`;
  }

  /** The first child in any of these fields. */
  child(...fields: string[]): Node | undefined {
    return this.children.find(({ field }) => field !== undefined && fields.includes(field));
  }

  childrenOf(kind: Kind): Node[] {
    return this.children.filter((child) => child.kind === kind);
  }

  /** Whether it has this keyword or operator of its own. */
  has(token: string): boolean {
    return this.children.some(({ isNamed, value }) => !isNamed && value === token);
  }

  /** Itself and every node below it, in order, but for those that `skip` picks and all below them. */
  all(skip?: (node: Node) => boolean): Node[] {
    const found: Node[] = [];
    const visit = (node: Node) => {
      found.push(node);
      for (const child of node.children) if (!skip?.(child)) visit(child);
    };
    visit(this);
    return found;
  }

  /** The nearest node above it that `wanted` picks. */
  above(wanted: (node: Node) => unknown): Node | undefined {
    let node = this.parent;
    while (node && !wanted(node)) node = node.parent;
    return node;
  }
}

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** The text with these ranges replaced. One that starts inside an earlier one is passed over. */
export function replaced(original: string, replacements: Replacement[]): string {
  let [result, from] = ['', 0];
  for (const { start, end, text } of replacements.toSorted((a, b) => a.start - b.start)) {
    if (start < from) continue;
    result += original.slice(from, start) + text;
    from = end;
  }
  return result + original.slice(from);
}
