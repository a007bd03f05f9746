import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { ServerNotification, ServerRequest } from '@modelcontextprotocol/sdk/types.js';

const heartbeatMs = 2000;

/** Tells a client that asked for progress what its call is waiting for: whenever that changes, and every two seconds. */
export function reportProgress({ _meta, sendNotification }: RequestHandlerExtra<ServerRequest, ServerNotification>) {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  let message: string | undefined;
  const send = () => {
    sendNotification({
      method: 'notifications/progress',
      params: { progressToken, progress: ++progress, message },
    }).catch(() => {});
  };
  const heartbeat = setInterval(send, heartbeatMs);
  return {
    say(latest: string) {
      if (latest === message) return;
      message = latest;
      send();
    },
    stop: () => clearInterval(heartbeat),
  };
}
