import type { Folder } from '../toolchains/folder.ts';
import type { CiStep } from './ci-step.ts';
import { githubJobs } from './github.ts';
import { gitlabSteps } from './gitlab.ts';

const gitlab = '.gitlab-ci.yml';
const services =
  /^(\.(circleci|buildkite|woodpecker|semaphore|teamcity|forgejo|gitea)|Jenkinsfile|\.?azure-pipelines.*|\.?(gitlab-ci|travis|appveyor|cirrus|drone|woodpecker|bitbucket-pipelines)\.ya?ml)$/;

/** Each job's steps, in order: GitHub's or, failing those, GitLab's. Any other service's file is a step that is not run. */
export function ciJobs(root: Folder): CiStep[][] {
  const github = githubJobs(root);
  const readsGitlab = github.flat().every(({ obstacle }) => obstacle);
  const others = [...root.files, ...root.folders]
    .filter((name) => services.test(name))
    .flatMap((source) => {
      if (source === gitlab && readsGitlab) return gitlabSteps(root, source);
      const obstacle = source === gitlab ? "gives way to GitHub's workflows" : 'is CI that gatechart does not read';
      return { source, folder: root, text: source, obstacle };
    });
  const jobs = [...github, ...others.map((step) => [step])];
  // Most of a matrix's rows run the same commands.
  const keyOf = (steps: CiStep[]) => JSON.stringify(steps.map((step) => ({ ...step, folder: step.folder?.path })));
  return [...new Map(jobs.map((steps) => [keyOf(steps), steps])).values()];
}
