// All that an interface may call. It is imported lazily, so that a server which is only probed never loads the engine.

export { parseUri } from '../engine/uris.ts';
export { catalogFor, catalogOf, workflowsOf } from './catalogs.ts';
export { decide } from './control/approval.ts';
export { resultBy } from './control/deadline.ts';
export { prune } from './control/prune.ts';
export { resumeRun } from './control/resume.ts';
export { startRun } from './control/start.ts';
export { undo } from './control/stopping.ts';
export { viewWhenNeeded } from './control/waiting.ts';
export { createHost, placeOf } from './host.ts';
export { finishWork } from './jobs/worker.ts';
export { openRun, readRun } from './open-run.ts';
export { perform } from './operations.ts';
export { clearHistory } from './records/ending.ts';
export { overview, recentRuns } from './views/overview.ts';
export { choicesFor, listPrompts, promptText } from './views/prompts.ts';
export { listResources, resourceTemplates } from './views/resource-list.ts';
export { readResource } from './views/resources.ts';
export { readForPage, versionOf } from './views/run-page.ts';
export { diffOf, evidenceOf } from './views/run-resources.ts';
export { timelineOf } from './views/timeline.ts';
