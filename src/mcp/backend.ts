import type { Settings } from '../service/host.ts';

export type Loaded = Awaited<ReturnType<typeof load>>;

/** The service and this process's host, loaded when first needed. Clients start servers just to list their tools. */
export interface Backend {
  (): Promise<Loaded>;
  /** Resolves once there is no work in hand. */
  finishWork(): Promise<void>;
}

async function load(settings: Settings) {
  const service = await import('../service/index.ts');
  return { service, host: service.createHost(settings) };
}

export function createBackend(settings: Settings): Backend {
  let loading: Promise<Loaded> | undefined;
  const backend = () => {
    loading ??= load(settings);
    return loading;
  };
  const finishWork = async () => {
    const loaded = await loading;
    await loaded?.service.finishWork(loaded.host);
  };
  return Object.assign(backend, { finishWork });
}

/** The same backend, which does `prepare` before it is first handed out. */
export function onFirstUse(backend: Backend, prepare: (loaded: Loaded) => Promise<void>): Backend {
  let preparing: Promise<void> | undefined;
  const prepared = async () => {
    preparing ??= backend().then(prepare);
    await preparing;
    return backend();
  };
  return Object.assign(prepared, { finishWork: backend.finishWork });
}
