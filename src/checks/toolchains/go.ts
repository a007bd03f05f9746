import type { Toolchain } from './toolchain.ts';

export const go: Toolchain = {
  name: 'go',
  language: 'Go',
  isPackage: (folder) => folder.has('go.mod'),
  members: (folder) =>
    (folder.has('go.work') ? folder.text('go.work').match(/(?<=^\s*(use\s+)?\.\/)\S+/gm) : null) ?? [],
  // Vet compiles every package, and unlike `go build` leaves no program behind. Only with -v are tests named.
  commands: () => ({ test: 'go test -v ./...', lint: 'go vet ./...' }),
  // `./...` stops at a nested module.
  includes: () => false,
};
