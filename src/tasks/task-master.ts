import { findNodeAtLocation, getNodeValue, type Node } from 'jsonc-parser';
import * as z from 'zod';
import { jsonTree } from '../workspace/files/json.ts';
import { lineAt } from '../workspace/files/lines.ts';
import { type Entry, ListFault } from './entry.ts';

const Id = z.union([z.string(), z.number()]).transform(String);
const Task = z.object({
  id: Id,
  title: z.string(),
  description: z.string().nullish(),
  details: z.string().nullish(),
  testStrategy: z.string().nullish(),
  status: z.string(),
  dependencies: z.array(Id).nullish(),
});

const states: Record<string, Entry['state']> = {
  done: 'done',
  completed: 'done',
  cancelled: 'skipped',
  deferred: 'deferred',
  blocked: 'deferred',
  review: 'deferred',
};

/** Task Master's tasks.json: the tasks of one tag, or of a file from before there were tags. */
export function readTaskMaster(source: string, currentTag = 'master'): Entry[] {
  const text = source.replace(/^\ufeff/, ' ');
  const { tree: root, fault } = jsonTree(text);
  if (!root || fault)
    throw new ListFault(fault?.line ?? 1, `This is not valid JSON: ${fault?.cause ?? 'it is empty'}.`);
  const tags = root.children?.flatMap(({ children }) => children?.[0]?.value ?? []) ?? [];
  const tag = tags.length === 1 ? tags[0] : currentTag;
  const list = findNodeAtLocation(root, ['tasks']) ?? findNodeAtLocation(root, [tag, 'tasks']);
  if (!list)
    throw new ListFault(1, `There are no tasks under the tag ${tag}. The file has: ${tags.join(', ') || 'no tag'}.`);

  function read(node: Node, parent?: string): Entry {
    const line = lineAt(text, node.offset);
    const { data: task, error } = Task.safeParse(getNodeValue(node));
    const status = findNodeAtLocation(node, ['status']);
    if (!task || !status) {
      throw new ListFault(line, `This task's "${error?.issues[0]?.path.join('.')}" is missing or of the wrong type.`);
    }
    const { id, title, description, details, testStrategy } = task;
    return {
      id: parent && !id.includes('.') ? `${parent}.${id}` : id,
      title,
      details: [description, details, testStrategy && `To test it: ${testStrategy}`].filter(Boolean).join('\n'),
      line: lineAt(text, findNodeAtLocation(node, ['id'])?.offset ?? node.offset),
      state: states[task.status.toLowerCase()] ?? 'open',
      parent,
      needs: task.dependencies ?? [],
      follows: [],
      headings: [],
      mark: { offset: status.offset, length: status.length, done: '"done"', open: '"pending"' },
    };
  }

  return (list.children ?? []).flatMap((node) => {
    const task = read(node);
    const subtasks = (findNodeAtLocation(node, ['subtasks'])?.children ?? []).map((each) => read(each, task.id));
    // A subtask's bare number means its sibling, if it has one of that number.
    const sibling = (id: string) => subtasks.find((each) => each.id === `${task.id}.${id}`)?.id;
    return [task, ...subtasks.map((each) => ({ ...each, needs: each.needs.map((id) => sibling(id) ?? id) }))];
  });
}
