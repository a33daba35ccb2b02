import { ifReadable } from '../../base/errors.js';

/** The registry takes Java's regular expressions, and JavaScript refuses many, such as `\_`, `(?i)` or `\p{Alnum}`. */

const ESCAPE = String.raw`\\(?:Q[^]*?(?:\\E|$)|[pPx]\{[^}]*\}|[pPc].|x..|u....|0[0-3]?[0-7]{1,2}|k<\w+>|[^])`;
const GROUP = String.raw`\(\?(?:[a-zA-Z]*(?:-[a-zA-Z]*)?[:)]|[=!>]|<[=!]|<\w+>)`;
const QUANTIFIER = String.raw`(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?`;
const CLASS_START = String.raw`\[\^?\]?`;
const TOKEN = new RegExp([ESCAPE, GROUP, QUANTIFIER, CLASS_START, '[^]'].join('|'), 'uy');
const CLASS_TOKEN = new RegExp([ESCAPE, CLASS_START, '&&', '[^]'].join('|'), 'uy');

const SPACE = String.raw`\t-\r `;
const HORIZONTAL = String.raw`\t\u180e\p{Zs}`;
const VERTICAL = String.raw`\n-\r\x85\u2028\u2029`;
const CLASSES = new Map(
  Object.entries({
    Lower: 'a-z',
    Upper: 'A-Z',
    Alpha: 'a-zA-Z',
    Digit: '0-9',
    Alnum: 'a-zA-Z0-9',
    XDigit: '0-9a-fA-F',
    Graph: '!-~',
    Print: ' -~',
    Blank: ' \\t',
    Space: SPACE,
    Cntrl: '\\0-\\x1f\\x7f',
    Punct: String.raw`!-\/:-@\[-\x60\{-~`,
    javaLowerCase: '\\p{Lowercase}',
    javaUpperCase: '\\p{Uppercase}',
    javaWhitespace: '\\s',
    InBasicLatin: '\\0-\\x7f',
  }),
);
const ESCAPES = new Map(
  Object.entries({
    A: '(?:^)',
    z: '(?:$)',
    Z: '(?:(?=\\r?\\n?$))',
    R: `(?:\\r\\n|[${VERTICAL}])`,
    h: `[${HORIZONTAL}]`,
    H: `[^${HORIZONTAL}]`,
    v: `[${VERTICAL}]`,
    V: `[^${VERTICAL}]`,
    s: `[${SPACE}]`,
    S: `[^${SPACE}]`,
    a: '\\x07',
    e: '\\x1b',
  }),
);

/** As JavaScript reads it, which is what JSON Schema specifies. Failing that, as Java does. */
export function patternOf(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    try {
      // With the flag v, classes nest and intersect as Java's do.
      return new RegExp(fromJava(pattern), 'v');
    } catch (cause) {
      throw new Error(`the pattern ${pattern} is not a regular expression that Drover can run`, { cause });
    }
  }
}

/** Possessive quantifiers and atomic groups become plain ones, which match all that those do. */
function fromJava(pattern: string): string {
  let position = 0;
  /** Java's, as letters. They hold to the end of the group in which they are set. */
  let flags = '';

  function next(tokens: RegExp): string {
    tokens.lastIndex = position;
    const token = tokens.exec(pattern)?.[0] ?? '';
    position += token.length;
    return token;
  }

  function translated(token: string): string {
    const [, on, off = '', end] = /^\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])$/.exec(token) ?? [];
    if (on !== undefined) {
      flags = (flags + on).replace(new RegExp(`[${off}]`, 'g'), '');
      return end === ':' ? '(?:' : '';
    }
    if (flags.includes('x') && /^[\s#]$/.test(token)) {
      if (token === '#') next(/.*/y);
      return '';
    }
    if (token === '.') return flags.includes('s') ? '[^]' : token;
    // In groups, since Java lets a quantifier follow these.
    if (token === '^') return flags.includes('m') ? '(?:(?<![^\\n]))' : '(?:^)';
    if (token === '$') return flags.includes('m') ? '(?:(?![^\\r\\n]))' : String(ESCAPES.get('Z'));
    if (token.startsWith('[')) return classOf(token);
    if (/^[*+?{]/.test(token)) return token.replace(/(?<=.)\+$/, '');
    if (/^[()|]/.test(token)) return token.replace('(?>', '(?:');
    const text = literalOf(token);
    return text === undefined ? escapeOf(token) : Array.from(text, (each) => `[${range(each, each)}]`).join('');
  }

  function classOf(opening: string): string {
    const operands: string[] = [];
    let members = '';
    // A bracket that comes first is a member.
    let literals = opening.endsWith(']') ? [']'] : [];
    const flush = (): void => {
      members += literals.map((each) => range(each, each)).join('');
      literals = [];
    };
    for (let token; (token = next(CLASS_TOKEN)) !== ']';) {
      if (token === '') throw new SyntaxError('A class is not closed.');
      const isRange = token === '-' && literals.length > 0 && !'[]'.includes(pattern.charAt(position));
      const text = token === '&&' || token.startsWith('[') ? undefined : literalOf(token);
      if (isRange) members += range(String(literals.pop()), String(literalOf(next(CLASS_TOKEN))));
      if (isRange || text === undefined) flush();
      else literals.push(...Array.from(text));
      if (token === '&&') {
        operands.push(members);
        members = '';
      } else if (text === undefined) members += token.startsWith('[') ? classOf(token) : escapeOf(token);
    }
    flush();
    return `[${opening.includes('^') ? '^' : ''}${[...operands, members].map((each) => `[${each}]`).join('&&')}]`;
  }

  function range(first: string, last: string): string {
    const ranges = [[first, last]];
    const isCaseless = flags.includes('i') && (/[uU]/.test(flags) || last <= '\x7f');
    for (const convert of isCaseless ? (['toLowerCase', 'toUpperCase'] as const) : []) {
      const other = [first[convert](), last[convert]()];
      if (other[0] !== first && other[1] !== last) ranges.push(other);
    }
    return ranges
      .map((ends) => ends.map((each) => `\\u{${Number(each.codePointAt(0)).toString(16)}}`).join('-'))
      .join('');
  }

  const outerFlags: string[] = [];
  let result = '';
  for (let token; (token = next(TOKEN));) {
    if (token.startsWith('(') && !token.endsWith(')')) outerFlags.push(flags);
    if (token === ')') flags = outerFlags.pop() ?? '';
    result += translated(token);
  }
  return result;
}

/** The characters that a token stands for. Undefined if it is a class or an assertion. */
function literalOf(token: string): string | undefined {
  if (!token.startsWith('\\')) return token;
  if (token.startsWith('\\Q')) return token.slice(2).replace(/\\E$/, '');
  if (/^\\[xu]./.test(token)) return String.fromCodePoint(parseInt(token.replace(/^..\{?/, ''), 16));
  if (token.startsWith('\\0')) return String.fromCodePoint(parseInt(token.slice(1), 8));
  return (
    { t: '\t', n: '\n', r: '\r', f: '\f' }[token.slice(1)] ?? (/^\\[a-z\d]/i.test(token) ? undefined : token.slice(1))
  );
}

function escapeOf(token: string): string {
  const [, sign, name] = /^\\([pP])\{?([^}]+)/.exec(token) ?? [];
  if (name === undefined) return ESCAPES.get(token.slice(1)) ?? token;
  return `[${sign === 'P' ? '^' : ''}${CLASSES.get(name) ?? propertyOf(name.replace(/^Is/, ''))}]`;
}

/** Java has one syntax for categories, properties and scripts, where JavaScript has two. */
function propertyOf(name: string): string {
  const known = ifReadable(() => new RegExp(`\\p{${name}}`, 'u'));
  return known?.source ?? `\\p{Script=${name.replace(/^(In|script=|sc=)/, '')}}`;
}
