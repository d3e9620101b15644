// A server whose sign-in takes two requests and then belongs to the connection, as with NTLM. The argument is its port.
import { createServer } from 'node:http';

const users = new Map();
createServer({ keepAliveTimeout: 300_000 }, ({ socket, headers, url }, response) => {
  const word = headers.authorization?.split(' ')[1];
  if (word === 'hello') {
    socket.challenged = true;
  } else if (word && socket.challenged) {
    users.set(socket.on('close', () => users.delete(socket)), word);
  }
  const body = url === '/signed-in' ? String(users.size) : (users.get(socket) ?? '');
  const hint = url === '/brief' ? { Connection: 'keep-alive', 'Keep-Alive': 'timeout=0' } : {};
  response.writeHead(body ? 200 : 401, { 'Content-Length': body.length, ...hint }).end(body);
}).listen(Number(process.argv[2]), '127.0.0.1');
