import * as z from 'zod';
import { parseArguments } from '../engine/arguments.ts';
import { Refusal } from '../refusal.ts';
import { planEdits } from '../workspace/files/edits.ts';
import { learnFiles, learnSecretsOnce } from '../workspace/search/secrets.ts';
import { defineTool } from './tool.ts';

const Edit = z.object({
  path: z.string(),
  old_text: z.string(),
  new_text: z.string(),
  replace_all: z.boolean().optional(),
});

const remedy = 'Give path, old_text and new_text, or a list of those as edits.';

export default defineTool({
  name: 'edit_file',
  description: 'Replace exact, unique text in a file; or many `edits`, all or none.',
  effect: 'write',
  input: {
    ...Edit.partial().shape,
    edits: z.array(Edit.partial({ path: true })).optional(),
  },
  async execute({ edits, ...single }, { place }) {
    if (edits?.length && single.old_text !== undefined)
      throw new Refusal(`Both old_text and edits were given. ${remedy}`);
    const all = (edits?.length ? edits : [single]).map((edit) =>
      parseArguments(Edit, { ...edit, path: edit.path ?? single.path }, remedy),
    );
    // The hunks, and a refusal, quote the lines around an edit.
    await learnSecretsOnce(place);
    await learnFiles(
      place.root,
      all.map(({ path }) => path),
    );
    const { writes, hunks } = planEdits(place, all);
    return { text: hunks, writes };
  },
});
