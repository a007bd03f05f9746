// All that an interface may call. It is imported lazily, so that a server which is only probed never loads the engine.
export { decide } from './approval.ts';
export { catalogOf, createHost, placeOf } from './host.ts';
export { openRun, readRun } from './open-run.ts';
export { perform } from './operations.ts';
export { overview, recentRuns } from './overview.ts';
export { choicesFor, listPrompts, promptText } from './prompts.ts';
export { prune } from './prune.ts';
export { clearHistory } from './records.ts';
export { catalogFor, listResources, readResource, resourceTemplates, workflowsOf } from './resources.ts';
export { resumeRun } from './resume.ts';
export { readForPage, versionOf } from './run-page.ts';
export { diffOf, evidenceOf, parseUri } from './run-resources.ts';
export { startRun } from './start.ts';
export { undo } from './stopping.ts';
export { timelineOf } from './timeline.ts';
export { viewWhenNeeded } from './waiting.ts';
export { finishWork } from './worker.ts';
