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

const silence =
  'gatechart ui is not answering. If it is suspended, bring it back with fg. If you started it again, open the new address that it printed.';

async function call(name: string, args: object): Promise<string> {
  const response = await fetch('/call', {
    method: 'POST',
    headers: { authorization: `Bearer ${sessionStorage.getItem('token')}`, 'content-type': 'application/json' },
    body: JSON.stringify({ name, arguments: args }),
  }).catch(() => Promise.reject(new Error(silence)));
  if (response.status === 401) throw new Error('Open the address that gatechart ui printed, token and all.');
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response.text();
}

/** The page as `gatechart ui` serves it. The address says which run it shows. */
export function connectToServer(show: Show): void {
  const connection: Connection = {
    ask: (request) => call('run_view', request),
    act: (action) => call('decide', action),
    mayDecide: false,
    silence,
    isEmbedded: false,
    nudge: async () => false,
    open: (run) => location.assign(run ? `#run=${run}` : '#'),
  };
  const display = () => show(connection, address().get('run') ?? undefined);
  async function follow() {
    takeToken();
    display();
    // If this fails, so does the page's other call, which says why.
    connection.mayDecide = JSON.parse(await call('permissions', {}).catch(() => '{}')).may_decide === true;
    display();
  }
  addEventListener('hashchange', follow);
  void follow();
}
