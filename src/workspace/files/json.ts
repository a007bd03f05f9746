import { type ParseError, type ParseOptions, parseTree, printParseErrorCode } from 'jsonc-parser';
import { lineAt } from './lines.ts';

/** JSON's syntax tree, and its first fault. By default it is read as editors do: with comments and trailing commas. */
export function jsonTree(text: string, options: ParseOptions = { allowTrailingComma: true, allowEmptyContent: true }) {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, options);
  const [fault] = errors.slice(0, 1).map(({ error, offset, length }) => {
    const problem = printParseErrorCode(error).replace(/\B[A-Z]/g, ' $&');
    const found = text.slice(offset, offset + Math.min(length, 30)) || 'the end';
    return { offset, line: lineAt(text, offset), cause: `${problem.toLowerCase()} at ${found}` };
  });
  return { tree, fault };
}
