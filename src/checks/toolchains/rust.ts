import { posix } from 'node:path';
import { type Folder, Strings, tomlValue } from './folder.ts';
import { isMember, type Toolchain } from './toolchain.ts';

const setting = (folder: Folder, key: string) => tomlValue(folder, 'Cargo.toml', key);

function members(folder: Folder): string[] {
  const excluded = Strings.parse(setting(folder, 'workspace.exclude')).map((path) => `!${path}`);
  return [...Strings.parse(setting(folder, 'workspace.members')), ...excluded];
}

export const rust: Toolchain = {
  name: 'rust',
  language: 'Rust',
  members,
  isPackage: (folder) => folder.has('Cargo.toml'),
  commands(folder) {
    const flags = setting(folder, 'workspace') ? '--offline --workspace' : '--offline';
    const clippy =
      folder.has('clippy.toml', '.clippy.toml') ||
      setting(folder, 'lints.clippy') ||
      setting(folder, 'workspace.lints.clippy');
    return {
      build: `cargo build ${flags}`,
      test: `cargo test ${flags} --no-fail-fast`,
      lint: clippy ? `cargo clippy ${flags} --all-targets` : undefined,
    };
  },
  includes(outer, inner) {
    const path = posix.relative(outer.path, inner.path);
    // A workspace's path dependencies are members without being listed.
    const dependedOn =
      setting(outer, 'workspace') !== undefined && outer.text('Cargo.toml').includes(`path = "${path}"`);
    return isMember([...members(outer), ...(dependedOn ? [path] : [])], path);
  },
};
