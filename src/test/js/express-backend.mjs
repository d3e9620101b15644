// An application for the proxy to stand in front of. The argument is its port.
import express from 'express';

const app = express().set('trust proxy', 'loopback');
app.post('/', express.text({ type: () => true }), (request, response) => {
  response.writeEarlyHints({ link: '</a.css>; rel=preload' });
  response.set('RateLimit', '"own";r=0');
  response.send(`${request.body} ${request.trailers['x-sum']} from ${request.ip} for ${request.hostname}`);
});
app.listen(Number(process.argv[2]), '127.0.0.1');
