import type { Connection, Show } from './connection.ts';

const address = () => new URLSearchParams(location.hash.slice(1));

/** Moves the token out of the address bar, into storage that only this tab has. */
function takeToken(): void {
  const fields = address();
  const token = fields.get('token');
  if (token === null) return;
  sessionStorage.setItem('token', token);
  fields.delete('token');
  history.replaceState(null, '', `#${fields}`);
}

async function call(name: string, args: object): Promise<string> {
  const response = await fetch('/call', {
    method: 'POST',
    headers: { authorization: `Bearer ${sessionStorage.getItem('token')}`, 'content-type': 'application/json' },
    body: JSON.stringify({ name, arguments: args }),
  }).catch(() => Promise.reject(new Error('gatechart ui is not answering. Is it still running?')));
  if (response.status === 401) throw new Error('Open the address that gatechart ui printed, token and all.');
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response.text();
}

/** The page as `gatechart ui` serves it. The address says which run it shows. */
export function connectToServer(show: Show): void {
  const connection: Connection = {
    call,
    isEmbedded: false,
    nudge: async () => false,
    open: (run) => location.assign(run ? `#run=${run}` : '#'),
  };
  async function follow() {
    takeToken();
    // If this fails, so does the page's next call, which says why.
    const { may_decide } = JSON.parse(await call('permissions', {}).catch(() => '{}'));
    connection.decide = may_decide ? (decision) => call('decide', decision) : undefined;
    show(connection, address().get('run') ?? undefined);
  }
  addEventListener('hashchange', follow);
  void follow();
}
