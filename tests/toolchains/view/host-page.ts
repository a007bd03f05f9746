import { AppBridge, PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge';

// Runs in the browser: a client's side of MCP Apps, on the reference bridge. The test supplies `callTool`.

globalThis.showApp = async (html: string) => {
  const frame = Object.assign(document.createElement('iframe'), { sandbox: 'allow-scripts', width: 740 });
  document.body.append(frame);
  const capabilities = { serverTools: {}, message: { text: {} } };
  const bridge = new AppBridge(null, { name: 'test', version: '1' }, capabilities, { hostContext: { theme: 'dark' } });
  Object.assign(globalThis, { bridge, messages: [] });
  bridge.oncalltool = (params) => globalThis.callTool(params);
  bridge.onmessage = async ({ content }) => {
    globalThis.messages.push(content[0].text);
    return {};
  };
  bridge.onsizechange = ({ height }) => Object.assign(frame, { height });
  const initialized = new Promise((resolve) => Object.assign(bridge, { oninitialized: resolve }));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await initialized;
};
