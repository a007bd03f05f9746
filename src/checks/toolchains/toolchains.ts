import type { Folder } from './folder.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { make } from './make.ts';
import { maven } from './maven.ts';
import { managerOf, node } from './node.ts';
import { python } from './python.ts';
import { rust } from './rust.ts';

/** Make comes last, as it is asked only where the others find no tests. */
export const toolchains = [node, python, rust, go, maven, gradle, make];

/** Keeps the toolchains, and the launchers in front of them, from fetching anything for a check that nobody wrote. */
export const offlineEnvironment = (folder: Folder) => ({
  npm_config_yes: 'false',
  npm_config_update_notifier: 'false',
  // pnpm reads its settings under npm's prefix, and npm warns about those that it does not know.
  ...(managerOf(folder) === 'pnpm' && { npm_config_manage_package_manager_versions: 'false' }),
  pnpm_config_verify_deps_before_run: 'false',
  COREPACK_ENABLE_NETWORK: '0',
  COREPACK_ENABLE_AUTO_PIN: '0',
  UV_NO_SYNC: '1',
  UV_OFFLINE: '1',
  CARGO_NET_OFFLINE: 'true',
  RUSTUP_AUTO_INSTALL: '0',
  GOPROXY: 'off',
});
