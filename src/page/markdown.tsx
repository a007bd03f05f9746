import { Lexer, type Token, type Tokens } from 'marked';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { attempt } from '../refusal.ts';
import { printable } from '../visible.ts';

/** An agent's prose. Only its structure is drawn: HTML stays text, a link shows where it leads, and nothing is fetched. */
export function Markdown({ text }: { text: string }) {
  const drawn = useMemo(() => attempt(() => all(Lexer.lex(printable(text)))), [text]);
  return <div class="markdown">{drawn ?? <p>{printable(text)}</p>}</div>;
}

const all = (tokens: Token[] = []): ComponentChildren => tokens.map(one);

/** `__init__.py`, `2*3*4` and globs would otherwise lose characters. */
const isEmphasis = ({ raw }: Token) => /^\*+[\p{L}`]/u.test(raw);

function one(token: Token): ComponentChildren {
  switch (token.type) {
    case 'space':
      return null;
    case 'paragraph':
      return <p>{all(token.tokens)}</p>;
    case 'heading':
      return <h3>{all(token.tokens)}</h3>;
    case 'blockquote':
      return <blockquote>{all(token.tokens)}</blockquote>;
    case 'strong':
      return isEmphasis(token) ? <strong>{all(token.tokens)}</strong> : token.raw;
    case 'em':
      return isEmphasis(token) ? <em>{all(token.tokens)}</em> : token.raw;
    case 'code':
      return <pre class="output">{token.text}</pre>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'text':
      return token.tokens ? all(token.tokens) : token.raw;
    case 'link':
      return token.text === token.href ? token.href : [all(token.tokens), ` (${token.href})`];
    case 'list': {
      const items = token.items.map((item: Tokens.ListItem) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'table': {
      const rows: Tokens.TableCell[][] = [token.header, ...token.rows];
      const cellOf = ({ header, tokens }: Tokens.TableCell) =>
        header ? <th>{all(tokens)}</th> : <td>{all(tokens)}</td>;
      return (
        <table>
          {rows.map((row) => (
            <tr>{row.map(cellOf)}</tr>
          ))}
        </table>
      );
    }
    default:
      return token.raw;
  }
}
