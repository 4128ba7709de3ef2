// An API with no accounts of its own: it learns who is acting from the instance's assertion.
//
//   postern openapi key > instance-key.json
//   node server.mjs instance-key.json 3000
//   postern openapi generate openapi.yaml --out manifest.json
//
// Then, in postern.json:
//   "openapi": { "notes": { "spec": "openapi.yaml", "manifest": "manifest.json", "baseUrl": "http://127.0.0.1:3000", "assertion": true } }
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { ACTOR_HEADER, createActorVerifier } from 'postern';

const [keyFile, port] = process.argv.slice(2);
const audience = `http://127.0.0.1:${port}`;
const verify = createActorVerifier({ publicKey: JSON.parse(readFileSync(keyFile, 'utf8')), audience });
const notes = [];

async function answer(request) {
  const actor = await verify(request.headers[ACTOR_HEADER], { method: request.method, path: request.url }).catch(
    () => undefined,
  );
  if (!actor) return [401, { error: 'Only requests that the instance vouches for are served.' }];
  if (request.method === 'POST')
    notes.push({ text: await text(request), by: actor.name, operationId: actor.operationId });
  return [200, notes];
}

createServer((request, response) => {
  answer(request).then(
    ([status, body]) => response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
    () => response.destroy(),
  );
}).listen(Number(port), '127.0.0.1', () => process.stdout.write(`Listening on ${audience}\n`));
