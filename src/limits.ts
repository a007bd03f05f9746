const KB = 1024;
const MB = 1024 * KB;

/** Input past a limit is refused; output past one is cut, with the way to get the rest. */
export const limits = {
  /** One tool call's arguments. */
  requestBytes: 8 * MB,
  /** A task, its context, an answer or a phase's output. */
  textBytes: 100 * KB,
  /** A file that an agent reads, edits or writes, and that undo can keep. */
  fileBytes: 20 * MB,
  /** Untracked data that snapshots take in: one file, and all of them. The rest is treated as ignored files are. */
  snapshotFileBytes: 4 * MB,
  snapshotDataBytes: 50 * MB,
  /** Ignored files that are copied while a run lasts. What does not fit is read-only to commands instead. */
  keptBytes: 100 * MB,
  /** A file that is searched for secrets' values. */
  secretFileBytes: 2 * MB,
  /** A chart, agent, skill, config or hooks file. */
  definitionBytes: 256 * KB,
  chartStates: 200,
  /** The pictures in one reply. The API takes 5 MB of base64 for each. */
  pictureBytes: 3.5 * MB,
  /** A whole reply to a client. Some cut results at about 12,000 characters. */
  shownCharacters: 11_800,
  /** One page of a reply, which leaves room to say where the next is. */
  replyCharacters: 11_000,
  /** What is kept of one command's output: its head and its tail. */
  logBytes: 16 * MB,
  /** Desktop drops a call after 60 s, so longer work goes on in the background. */
  callMs: 40_000,
  /** A call that has waited that long needs a moment to put its answer together. */
  graceMs: 2500,
};

/** What a transport answers to a message past `requestBytes`. */
export const tooLarge = `The request is over ${limits.requestBytes / MB} MB. Split the work into smaller calls.`;
