// Runs inside the sandbox. Beside it is a Unix socket for each granted port, named for it: this listens on that port of
// the sandbox's own loopback, and passes each connection on. It prints a line once it is ready.
const { readdirSync } = require('node:fs');
const { connect, createServer } = require('node:net');
const { pipeline } = require('node:stream');

function listen(port, host) {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    pipeline(client, connect({ path: `${__dirname}/${port}`, allowHalfOpen: true }), client, () => {});
  });
  // There may be no IPv6.
  return new Promise((resolve) => server.on('error', resolve).listen(Number(port), host, resolve));
}

const ports = readdirSync(__dirname).filter((name) => /^\d+$/.test(name));
Promise.all(ports.flatMap((port) => [listen(port, '127.0.0.1'), listen(port, '::1')])).then(() => console.log('ready'));
