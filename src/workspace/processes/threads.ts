// Long computations run in a worker thread, so that the server goes on answering and can cut them short.
import { once } from 'node:events';
import { parentPort, Worker } from 'node:worker_threads';
import { shipped } from '../../installation.ts';

/** A thread is kept this long for the next call, which then need not load its code again. */
const idleMs = 20_000;

/** The whole of a file `NAME.thread.ts`, which the build makes a program of its own. */
export function serveThread<Input>(job: (input: Input) => unknown): void {
  // What the job throws ends the thread, and reaches the caller as the thread's error.
  parentPort?.on('message', async (input) => parentPort?.postMessage(await job(input)));
}

/** Calls the job that `NAME.thread.ts` serves. What goes in and comes out is copied, so it must be plain data. */
export function inThread<Job extends (input: never) => unknown>(name: string) {
  let idle: { worker: Worker; timer: NodeJS.Timeout } | undefined;
  const dismiss = () => {
    const worker = idle?.worker;
    clearTimeout(idle?.timer);
    idle = undefined;
    return worker;
  };
  return async (input: Parameters<Job>[0], signal: AbortSignal): Promise<Awaited<ReturnType<Job>>> => {
    signal.throwIfAborted();
    const worker = dismiss() ?? new Worker(shipped('dist', `${name}.thread.js`), { execArgv: [] });
    try {
      worker.ref();
      worker.postMessage(input);
      const [output] = await once(worker, 'message', { signal });
      worker.unref();
      void dismiss()?.terminate();
      idle = { worker, timer: setTimeout(() => dismiss()?.terminate(), idleMs).unref() };
      return output;
    } catch (error) {
      void worker.terminate();
      throw signal.aborted ? signal.reason : error;
    }
  };
}
