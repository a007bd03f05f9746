// All that an interface may call. It is imported lazily, so that a server which is only probed never loads the engine.

import { scheduleChildren } from '../runs/children.ts';
import { hostWith, type Settings } from '../runs/host.ts';

export const createHost = (settings: Settings) => hostWith(settings, scheduleChildren);

export { mermaid } from '../catalog/graph.ts';
export { describeProblem } from '../catalog/problems.ts';
export type { Workflow } from '../catalog/workflow.ts';
export type { Answer } from '../engine/answers.ts';
export { parseArguments } from '../engine/arguments.ts';
export { openFindings } from '../engine/findings.ts';
export { meaningsOf } from '../engine/outputs.ts';
export { type Output, type Question, type Run, type Status, statusOf } from '../engine/run.ts';
export { parseUri } from '../engine/uris.ts';
export { mayCommit, type RunView, reviewToTell, viewOf, whatWasShown } from '../engine/view.ts';
export { describeResults } from '../gates/describe.ts';
export { acceptFindings, decide, resumeRun } from '../runs/answers.ts';
export { commitRun, proposedCommit } from '../runs/commit.ts';
export { exportChange, listIn, startMerge, startTask } from '../runs/exported.ts';
export { findingsWithHunks } from '../runs/findings.ts';
export { catalogFor, catalogOf, type Host, placeOf, type Settings, workflowsOf } from '../runs/host.ts';
export { finishWork, workUntil } from '../runs/jobs.ts';
export { type OpenRun, openRun, readRun, until } from '../runs/open.ts';
export { prune } from '../runs/prune.ts';
export { clearHistory } from '../runs/records.ts';
export { diffOf, evidenceOf, pullRequestOf } from '../runs/resources.ts';
export { inputsOf, type StartRequest, startRun } from '../runs/start.ts';
export { cancelRun, undo } from '../runs/stopping.ts';
export { noteSubmitter } from '../runs/submitters.ts';
export { readyIn } from '../tasks/list.ts';
export { jsonSchemaOf } from '../tools/tool.ts';
export { present, type Reply, viewWhenNeeded, type Waiter } from './calls.ts';
export { allOperations, perform, undoReply } from './operations.ts';
export { fitted } from './overflow.ts';
export { forgetGrants, grantsOf, overview, recentRuns } from './overview.ts';
export { actForPage } from './page-actions.ts';
export { choicesFor, listPrompts, promptText } from './prompts.ts';
export { listResources, readResource, resourceTemplates } from './resources.ts';
export { readForPage, versionOf } from './run-page.ts';
export { type Moment, timelineOf } from './timeline.ts';
