import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Calls } from './calls.ts';
import type { Edit } from './edits.ts';
import { type Policy, policyFor } from './manifest-policies.ts';
import { settingsOf } from './settings.ts';

/** In a manifest, only the keys that do not bear on the checks change. Scripts have their own rule. */
export function changedManifests({ path, kind, role, before, after }: Edit, calls: Calls): string | undefined {
  const policy = role === 'setup' ? policyFor(path) : undefined;
  if (!policy || (kind === 'added' && !calls.hadFolder(posix.dirname(path)))) return undefined;
  if (kind === 'deleted') return `${path}, which the checks depend on, was deleted.`;
  const [old, now] = [settingsOf(path, before), settingsOf(path, after)];
  if (!old || !now) return `${path} was changed, and cannot be read to tell whether that affects the checks.`;
  const key = [...new Set([...old.keys(), ...now.keys()])].find(
    (each) => !isHarmless(each, old.get(each) ?? [], now.get(each) ?? [], policy, calls),
  );
  if (key) return `The setting \`${key}\` in ${path}, which affects the checks, was changed.`;
}

function isHarmless(key: string, old: string[], now: string[], policy: Policy, { lints }: Calls): boolean {
  if (isDeepStrictEqual(old, now)) return true;
  const added = now.filter((value) => !old.includes(value));
  const removed = old.filter((value) => !now.includes(value));
  if (policy.redirects?.(key, old, added)) return false;
  if (policy.free.test(key) || (!lints && policy.lint?.test(key))) return true;
  const onlyGrew = removed.length === 0 && !added.some((glob) => glob.startsWith('!'));
  if (policy.mayGrow?.test(key) && onlyGrew && (old.length > 0 || !policy.narrowsIfNew?.test(key))) return true;
  if (policy.mayShrink?.test(key) && added.length === 0) return true;
  return policy.stricter?.test(`${key}=${now.join()}`) ?? false;
}
