// A real OpenID provider on loopback. Each client is named after its signing algorithm. SIGHUP rotates the keys.
import {generateKeyPairSync, randomUUID} from "node:crypto";
import {createServer} from "node:http";
import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const KINDS = {RS256: ["rsa", {modulusLength: 2048}], ES256: ["ec", {namedCurve: "P-256"}], Ed25519: ["ed25519"]};

const start = () => new Provider(`http://127.0.0.1:${port}`, {
  jwks: {
    keys: Object.entries(KINDS).map(([alg, kind]) =>
      ({...generateKeyPairSync(...kind).privateKey.export({format: "jwk"}), alg, kid: randomUUID()})),
  },
  clients: Object.keys(KINDS).map(alg =>
    ({client_id: alg, client_secret: "secret", grant_types: ["client_credentials"], response_types: [], redirect_uris: []})),
  extraTokenClaims: () => ({roles: ["staff", "pro"]}),
  features: {
    clientCredentials: {enabled: true},
    resourceIndicators: {
      getResourceServerInfo: (context, audience, client) =>
        ({scope: "", audience, accessTokenFormat: "jwt", jwt: {sign: {alg: client.clientId}}}),
    },
  },
}).callback();

let provider = start();
process.on("SIGHUP", () => {
  provider = start();
  console.log("The keys were rotated");
});
createServer((request, response) => provider(request, response)).listen(port, "127.0.0.1");
