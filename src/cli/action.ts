import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import * as z from 'zod';
import { messageOf, Refusal } from '../refusal.ts';
import { type OpenRun, openFindings, type Run, readResource, statusOf } from '../service/index.ts';
import { printable } from '../visible.ts';
import { followLinks, posixRelative } from '../workspace/files/paths.ts';
import { judgeChange, judgeHost } from './judge.ts';
import { say, sayOutcome } from './output.ts';
import { progressFrom } from './run.ts';
import { type ServerOptions, variable } from './settings.ts';

// `gatechart action`: the step of action.yml that judges a pull request. It speaks to the runner on stdout and through
// files, so it needs no token that can write.

type Options = ServerOptions & { base?: string; kind?: string; failOn: string };

const Event = z.object({
  pull_request: z
    .object({ node_id: z.string(), head: z.object({ sha: z.string() }), base: z.object({ ref: z.string() }) })
    .optional(),
});
type PullRequest = NonNullable<z.infer<typeof Event>['pull_request']>;

const Review = z.object({
  author: z.object({ __typename: z.string(), login: z.string() }).nullable(),
  authorCanPushToRepository: z.boolean(),
  commit: z.object({ oid: z.string() }).nullable(),
  state: z.string(),
  body: z.string(),
});
const Reviews = z.object({ data: z.object({ node: z.object({ reviews: z.object({ nodes: z.array(Review) }) }) }) });
const query = `query($id: ID!) { node(id: $id) { ... on PullRequest { reviews(last: 100) { nodes {
  author { __typename login } authorCanPushToRepository commit { oid } state body } } } } }`;

const acceptance = '/gatechart accept';

/** The person with write access whose review of exactly this commit accepts its findings. */
async function acceptorOf({ node_id, head }: PullRequest): Promise<string | undefined> {
  const [url, token] = [variable('GITHUB_GRAPHQL_URL'), variable('GITHUB_TOKEN')];
  if (!url || !token) throw new Error('there is no token');
  const response = await fetch(url, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ query, variables: { id: node_id } }),
    signal: AbortSignal.timeout(30_000),
  });
  const reviews = Reviews.safeParse(await response.json().catch(() => undefined)).data?.data.node.reviews.nodes;
  if (!reviews) throw new Error(`GitHub gave none, with status ${response.status}`);
  return reviews.find(
    ({ author, authorCanPushToRepository, commit, state, body }) =>
      author?.__typename === 'User' &&
      authorCanPushToRepository &&
      commit?.oid === head.sha &&
      /^(APPROVED|COMMENTED)$/.test(state) &&
      body.split('\n').some((line) => line.trim() === acceptance),
  )?.author?.login;
}

interface Annotation {
  title: string;
  message: string;
  file?: string;
  line?: number;
}

/** Escaped as the runner reads it back, so that no text can end the command or begin another. */
function annotate(level: 'error' | 'warning' | 'notice', { message, ...properties }: Annotation): void {
  const escaped = (text: string, special: RegExp) => printable(text).replace(special, encodeURIComponent);
  const given = Object.entries(properties).filter(([, value]) => value !== undefined);
  const list = given.map(([name, value]) => `${name}=${escaped(String(value), /[%\r\n:,]/g)}`);
  console.log(`::${level} ${list.join(',')}::${escaped(message, /[%\r\n]/g)}`);
}

/** Test names and file names come from the pull request, so the runner is told to obey nothing while they are printed. */
async function judgeInLog(base: string, options: Options): Promise<{ open: OpenRun; run: Run }> {
  const token = randomUUID();
  console.log(`::stop-commands::${token}`);
  try {
    const inputs = { base, kind: options.kind || undefined };
    const { open, run } = await judgeChange(judgeHost(options), { inputs }, (started) =>
      progressFrom(started, 0, process.stdout),
    );
    sayOutcome(open, run, false);
    return { open, run };
  } finally {
    say(process.stdout, `::${token}::`);
  }
}

function pullRequestOf(): PullRequest | undefined {
  const file = variable('GITHUB_EVENT_PATH');
  if (!file) throw new Refusal('This is a step of the GitHub Action. Anywhere else, use gatechart judge.');
  if (variable('GITHUB_EVENT_NAME') === 'pull_request_target') {
    throw new Refusal("pull_request_target would run a pull request's code beside your secrets. Use pull_request.");
  }
  return Event.parse(JSON.parse(readFileSync(file, 'utf8'))).pull_request;
}

/** Each new failure at its own line, where the runner of the tests gave one. */
const failuresIn = ({ evidence }: Run): Annotation[] =>
  (evidence?.checks ?? [])
    .flatMap(({ failures }) => failures)
    .filter(({ age, file }) => age === 'new' && file)
    .map(({ name, file, line, message }) => ({ title: name, file, line, message: message || name }));

function append(name: string, text: string): void {
  const file = variable(name);
  if (file) appendFileSync(file, `${text}\n`);
}

async function judgePullRequest(options: Options): Promise<boolean> {
  const pull = pullRequestOf();
  const base = options.base || (pull && `origin/${pull.base.ref}`);
  if (!base) throw new Refusal('This event has no pull request. Run the job on pull_request, or set the input base.');
  const { open, run } = await judgeInLog(base, options);
  if (!run.ending) throw new Refusal(`The gate could not finish: ${run.pause}`);

  const findings = openFindings(run);
  const hasFailed = run.ending === 'failed';
  const counted = findings.filter(
    ({ weakens }) => options.failOn === 'findings' || (options.failOn === 'weakening' && weakens),
  );
  const unread = (error: unknown) => {
    const message = `The reviews could not be read (${messageOf(error)}). Give the job pull-requests: read.`;
    annotate('warning', { title: 'gatechart', message });
  };
  const acceptor = pull && !hasFailed && counted.length > 0 ? await acceptorOf(pull).catch(unread) : undefined;

  const folder = posixRelative(followLinks(variable('GITHUB_WORKSPACE') ?? open.place.root), open.place.root);
  const inRepository = (each: Annotation) => ({ ...each, file: each.file && posix.join(folder, each.file) });
  for (const finding of findings) {
    const { rule, file, line, message } = finding;
    const isError = rule === 'new-failures' || (counted.includes(finding) && !acceptor);
    annotate(isError ? 'error' : 'warning', inRepository({ title: `gatechart: ${rule}`, file, line, message }));
  }
  for (const failure of hasFailed ? failuresIn(run) : []) annotate('error', inRepository(failure));

  const isHeld = !hasFailed && counted.length > 0 && !acceptor;
  const commit = pull?.head.sha.slice(0, 12);
  const decision = acceptor
    ? `\`${acceptor}\` accepted the findings of commit ${commit}.`
    : isHeld &&
      pull &&
      `To accept these findings, someone with write access reviews commit ${commit} with the line \`${acceptance}\`, then runs this job again.`;
  if (decision) annotate('notice', { title: 'gatechart', message: decision });
  const report = await readResource(open.host, `gatechart://runs/${run.id}/report`);
  append('GITHUB_STEP_SUMMARY', [report.text, decision].filter(Boolean).join('\n\n'));
  append('GITHUB_OUTPUT', `status=${acceptor && counted.length === findings.length ? 'accepted' : statusOf(run)}`);
  return !hasFailed && !isHeld;
}

export async function action(options: Options): Promise<void> {
  const passed = await judgePullRequest(options).catch((error) =>
    annotate('error', { title: 'gatechart', message: messageOf(error) }),
  );
  process.exitCode = passed ? 0 : 1;
}
