const extensions: ['JavaScript' | 'Python' | 'Rust' | 'Go' | 'JVM' | 'other', RegExp][] = [
  ['JavaScript', /\.([cm]?[jt]sx?|vue|svelte|astro)$/],
  ['Python', /\.(pyi?|pyx)$/],
  ['Rust', /\.rs$/],
  ['Go', /\.go$/],
  ['JVM', /\.(java|kt|scala|groovy|clj)$/],
  ['other', /\.(c|cc|cpp|h|hpp|cs|rb|php|swift|m|dart|exs?|erl|hs|lua|pl|r|zig|sh|bash|ps1)$/],
];

export const languageOf = (path: string) => extensions.find(([, pattern]) => pattern.test(path))?.[0];
