// All that an interface may call. It is imported lazily, so that a server which is only probed never loads the engine.

export { parseUri } from '../engine/uris.ts';
export { decide } from './approval.ts';
export { catalogFor, catalogOf, workflowsOf } from './catalogs.ts';
export { createHost, placeOf } from './host.ts';
export { openRun, readRun } from './open-run.ts';
export { perform } from './operations.ts';
export { overview, recentRuns } from './overview.ts';
export { choicesFor, listPrompts, promptText } from './prompts.ts';
export { prune } from './prune.ts';
export { clearHistory } from './records.ts';
export { listResources, resourceTemplates } from './resource-list.ts';
export { readResource } from './resources.ts';
export { resumeRun } from './resume.ts';
export { readForPage, versionOf } from './run-page.ts';
export { diffOf, evidenceOf } from './run-resources.ts';
export { startRun } from './start.ts';
export { undo } from './stopping.ts';
export { timelineOf } from './timeline.ts';
export { viewWhenNeeded } from './waiting.ts';
export { finishWork } from './worker.ts';
