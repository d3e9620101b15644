// An application with a JSON login, and a route that says which account each of its parsers has read. The argument is its port.
import express from 'express';
import multer from 'multer';

const app = express().use(express.json());
app.get('/', (request, response) => response.send('Welcome'));
app.post('/api/login', (request, response) => response.sendStatus(request.body.password === 'a-long-password' ? 200 : 401));
app.post('/account', express.urlencoded({ extended: true }), multer().any(), (request, response) => {
  response.json([request.body?.user_name, request.query.user_name].flat().filter(name => name != null).map(String));
});
app.use((error, request, response, next) => response.json([]));
app.listen(Number(process.argv[2]), '127.0.0.1');
