import type { Toolchain } from './toolchain.ts';

export const go: Toolchain = {
  name: 'go',
  language: 'Go',
  isPackage: (folder) => folder.has('go.mod'),
  members: (folder) => [...folder.text('go.work').matchAll(/^\s*(?:use\s+)?\.\/(\S+)/gm)].map(([, path = '']) => path),
  // Vet compiles every package, and unlike `go build` leaves no program behind. Only with -v are tests named.
  commands: () => ({ test: 'go test -v ./...', lint: 'go vet ./...' }),
  // `./...` stops at a nested module.
  includes: () => false,
};
