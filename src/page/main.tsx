import './no-eval.ts';
import { render } from 'preact';
import { messageOf } from '../refusal.ts';
import type { Show } from './connection.ts';
import { connectToHost } from './hosted.ts';
import { RunList } from './run-list.tsx';
import { RunScreen } from './run-screen.tsx';
import { connectToServer } from './served.ts';

const show: Show = (connection, run) =>
  render(
    run ? <RunScreen key={run} connection={connection} id={run} /> : <RunList connection={connection} />,
    document.body,
  );

const notify = (text: string) => render(<p class="notice">{text}</p>, document.body);

if (window.parent === window) connectToServer(show);
else connectToHost(show, notify).catch((error) => notify(messageOf(error)));
