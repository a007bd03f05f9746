export interface Makefile {
  rules: { titles: string[]; needs: string; lines: string[] }[];
  variables: { name: string; value: string; exported: boolean; appends: boolean }[];
  /** Every other line, such as an include or a condition. */
  directives: string[];
}

/** A file of make's shape: `name: needs`, then the recipe's lines, which a justfile may indent with spaces. */
export function parseMakefile(text: string, indent = /^\t/): Makefile {
  const file: Makefile = { rules: [], variables: [], directives: [] };
  for (const line of text.replace(/[ \t]?\\\r?\n\s*/g, ' ').split(/\r?\n/)) {
    if (/^\s*(#|$)/.test(line)) continue;
    const code = line.replace(/\s#.*/, '').trim();
    const [, exported, name, sign, value = ''] = /^(export +)?([\w.-]+)\s*([:?+!]*)=\s*(.*)/.exec(code) ?? [];
    const [, titles, needs = ''] =
      /^(?!if\w* |\$\((?:info|warning|error) )@?([^\s:][^:]*)::?(?![:=])(.*)/.exec(code) ?? [];
    const open = file.rules.at(-1);
    if (open && indent.test(line)) open.lines.push(line.trim());
    else if (name) file.variables.push({ name, value, exported: !!exported, appends: sign === '+' });
    else if (titles && !/^(override|export) /.test(titles))
      file.rules.push({ titles: titles.trim().split(/\s+/), needs, lines: [] });
    else file.directives.push(code);
  }
  return file;
}
