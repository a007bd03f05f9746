import { serveThread } from '../../workspace/processes/threads.ts';
import { readChange } from './read-change.ts';

serveThread(readChange);
