// All that an interface may call. It is imported lazily, so that a server which is only probed never loads the engine.

export { mermaid } from '../catalog/graph.ts';
export { describeProblem } from '../catalog/problems.ts';
export type { Workflow } from '../catalog/workflow.ts';
export type { Answer } from '../engine/answers.ts';
export { parseArguments } from '../engine/arguments.ts';
export { isSound, type Output, type Question, type Run, type Status, statusOf } from '../engine/run.ts';
export { parseUri } from '../engine/uris.ts';
export { type RunView, viewOf, whatWasShown } from '../engine/view.ts';
export { decide, resumeRun } from '../runs/answers.ts';
export { acceptFindings, findingsWithHunks } from '../runs/findings.ts';
export { catalogFor, catalogOf, createHost, type Host, placeOf, type Settings, workflowsOf } from '../runs/host.ts';
export { finishWork, workUntil } from '../runs/jobs.ts';
export { type OpenRun, openRun, readRun, until } from '../runs/open.ts';
export { prune } from '../runs/prune.ts';
export { clearHistory } from '../runs/records.ts';
export { diffOf, evidenceOf } from '../runs/resources.ts';
export { type StartRequest, startRun } from '../runs/start.ts';
export { cancelRun, undo } from '../runs/stopping.ts';
export { jsonSchemaOf } from '../tools/tool.ts';
export { present, type Reply, viewWhenNeeded, type Waiter } from './calls.ts';
export { allOperations, perform, undoReply } from './operations.ts';
export { forgetGrants, grantsOf, overview, recentRuns } from './overview.ts';
export { choicesFor, listPrompts, promptText } from './prompts.ts';
export { listResources, readResource, resourceTemplates } from './resources.ts';
export { readForPage, versionOf } from './run-page.ts';
export { type Moment, timelineOf } from './timeline.ts';
