import { serveThread } from '../../workspace/processes/threads.ts';
import { readOutput } from './output.ts';

serveThread(readOutput);
