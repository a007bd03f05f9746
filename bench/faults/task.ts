import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { addLine, filesIn, fix, notes, processesIn, type Site } from './site.ts';

const edits = 4;
const order = ['exploration', 'planning', 'implementation', 'review', 'verification'];
const command = 'echo by a shell > notes/shell.md';
const textAfter = (lines: number) => `${Array.from({ length: lines }, (_, line) => `line ${line}\n`).join('')}end\n`;
const linesIn = (text: string) => text.split('\n').length - 2;

/** What a model would call next. It goes by the files alone, as one that has lost its chat must. */
export function nextCall(site: Site, phase_id: string) {
  const submit = (output) => ({ name: 'submit', input: { phase_id, output } });
  if (phase_id === 'exploration') return submit({ summary: 'split drops the remainder', files: [fix.path] });
  if (phase_id === 'planning') return submit({ steps: ['Hand it out'], files: [fix.path] });
  if (phase_id === 'review') return submit({ verdict: 'approved' });
  const files = site.files();
  const lines = linesIn(files[notes[0]]);
  if (lines < edits) return { name: 'edit_file', input: { phase_id, ...addLine(`line ${lines}`) } };
  if (!files['notes/shell.md']) return { name: 'run_command', input: { phase_id, command } };
  return files[fix.path].includes(fix.old_text) ? { name: 'edit_file', input: { phase_id, ...fix } } : submit({});
}

/** Holds the moment a server is dead: no process is left, and the project has only whole files of its own. */
export async function checkWreck(site: Site, original: Record<string, string>) {
  for (let waited = 0; processesIn(site.project).length > 0; waited += 20) {
    assert.ok(waited < 10_000, `orphans: ${processesIn(site.project)}`);
    await sleep(20);
  }
  const { 'notes/shell.md': _, ...files } = site.files();
  assert.deepEqual(Object.keys(files).sort(), Object.keys(original).sort());
  for (const path of notes) assert.equal(files[path], textAfter(linesIn(files[path])));
  assert.equal(files[fix.path].replace(fix.new_text, fix.old_text), original[fix.path]);
}

/** Holds after the next call: edits are whole, and the dead process has left nothing in the store. */
export function checkTidy(site: Site, deadPid: number) {
  const files = site.files();
  assert.equal(new Set(notes.map((path) => files[path])).size, 1, 'half an edit');
  const isLitter = (path: string) => new RegExp(`gatechart-${deadPid}-|\\.lock\\.${deadPid}-|tmp_obj`).test(path);
  assert.deepEqual(existsSync(site.store) ? filesIn(site.store).filter(isLitter) : [], []);
}

/** Every call that was answered has left its mark on the files and the run. */
export function checkKept(site: Site, view, acknowledged: { name: string; input }[]) {
  const files = site.files();
  const completed = view.phases.filter(({ status }) => status === 'completed').map(({ id }) => id);
  for (const { name, input } of acknowledged) {
    const due = order.slice(0, order.indexOf(input.phase_id) + (name === 'submit' ? 1 : 0));
    assert.deepEqual(completed.slice(0, due.length), due);
    if (name === 'run_command') assert.equal(files['notes/shell.md'], 'by a shell\n');
    for (const { path, new_text } of name === 'edit_file' ? (input.edits ?? [input]) : []) {
      assert.ok(files[path].includes(new_text.split('\n')[0]), `lost an edit of ${path}`);
      assert.ok(view.touched_files.includes(path), `${path} is not among the touched files`);
    }
  }
}
