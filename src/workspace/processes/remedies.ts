import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../refusal.ts';
import { textIn } from '../files/lookup.ts';
import { followLinks } from '../files/paths.ts';

/** What to do when the Linux sandbox will not start, judging by its complaint and by the system under `root`. */
export function linuxRemedy(complaint: string, bwrap: string, root = '/'): string {
  const setting = (name: string) => attempt(() => textIn(join(root, 'proc/sys', ...name.split('.'))).trim());
  const set = (assignment: string) => `run \`sudo sysctl -w ${assignment}\`, and add that to /etc/sysctl.d to keep it`;
  const appArmor = 'kernel.apparmor_restrict_unprivileged_userns';

  if (/Unknown option/.test(complaint)) return 'Install a newer bubblewrap';
  if (setting('kernel.osrelease')?.endsWith('-Microsoft')) {
    return 'WSL 1 has no namespaces: run `wsl --set-version DISTRIBUTION 2` in Windows';
  }
  if (complaint.includes('/dev/net/tun')) {
    return 'Run `sudo modprobe tun`, or give the container `--device /dev/net/tun`';
  }
  if (!/namespace|permission|not permitted|unshare/i.test(complaint)) {
    return 'The cause is not one that gatechart knows: please report what `gatechart doctor --run` prints';
  }
  // A container shows its host's settings, and changing those would not be enough.
  if (['.dockerenv', 'run/.containerenv'].some((mark) => existsSync(join(root, mark)))) {
    return 'This container forbids user namespaces. If it holds nothing but the project, pass --no-sandbox; otherwise start it with `--security-opt` for each of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined';
  }
  if (setting('user.max_user_namespaces') === '0' || /ENOSPC|No space left/.test(complaint)) {
    return `The kernel allows too few user namespaces: ${set('user.max_user_namespaces=15000')}`;
  }
  if (setting('kernel.unprivileged_userns_clone') === '0') {
    return `Only root may make user namespaces: ${set('kernel.unprivileged_userns_clone=1')}`;
  }
  if (setting(appArmor) !== '1') return "Allow unprivileged user namespaces in this system's security policy";
  if (!complaint.includes('bwrap: ')) {
    return `AppArmor keeps unshare from user namespaces. To allow them to every program, ${set(`${appArmor}=0`)}`;
  }
  // A profile applies to a program's real path, which is not /usr/bin/bwrap if Homebrew or conda installed it.
  const profile = `abi <abi/4.0>, profile gatechart-bwrap "${followLinks(bwrap)}" flags=(unconfined) { userns, }`;
  const file = '/etc/apparmor.d/gatechart-bwrap';
  return `AppArmor keeps bubblewrap from user namespaces. To allow them to it alone, run \`echo '${profile}' | sudo tee ${file} && sudo apparmor_parser -r ${file}\``;
}
