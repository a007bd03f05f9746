import type { Toolchain } from './toolchain.ts';

const makefiles = ['GNUmakefile', 'makefile', 'Makefile'];

export const make: Toolchain = {
  name: 'make',
  isPackage: (folder) => folder.has(...makefiles),
  commands(folder) {
    const text = folder.text(makefiles.find((name) => folder.has(name)) ?? '');
    const targets = [...text.matchAll(/^([\w./-][\w./ -]*?)\s*::?(?![:=])/gm)].flatMap(([, names = '']) =>
      names.split(' '),
    );
    const first = (...names: string[]) =>
      names.filter((name) => targets.includes(name)).map((name) => `make ${name}`)[0];
    return {
      build: first('build', 'all'),
      test: first('test', 'tests', 'check'),
      types: first('typecheck', 'type-check'),
      lint: first('lint'),
    };
  },
  includes: () => true,
};
