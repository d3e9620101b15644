openapi: 3.1.0
info:
  title: Sluice
  version: 0.4.0
  description: An exact rate limiter. 429 means over a limit; trouble in Sluice or its store is 503.

paths:
  /data:
    get:
      summary: A resource behind the limiter
      description: Once a node has a rules file or an upstream, peers other than loopback, callers and trusted proxies get 403.
      parameters:
        - $ref: "#/components/parameters/ClientId"
      responses:
        "200":
          description: Admitted.
          headers:
            RateLimit: {$ref: "#/components/headers/RateLimit"}
            RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
          content:
            application/json:
              schema:
                type: object
                properties:
                  client: {type: string}
                  ok: {type: boolean}
              example: {client: ana, ok: true}
        "400": {$ref: "#/components/responses/BadRequest"}
        "429": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/check:
    post:
      summary: Ask for a decision
      description: The caller's own address and headers are not attributes. The call waits only if it has `waitMs`.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Check"}
            example: {client: ana, api: search, cost: 1, mode: consume, attributes: {tenant: acme}}
      responses:
        "200":
          description: The decision, whether or not the request is allowed.
          headers:
            RateLimit: {$ref: "#/components/headers/RateLimit"}
            RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Decision"}
              example:
                allowed: false
                refusedBy: search
                retryAfterMs: 1200
                limits: [{rule: search, limit: 60, windowMs: 60000, remaining: 0, resetMs: 1200}]
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/NotACaller"}
        "413":
          description: The body is larger than 64 KiB.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/settle:
    post:
      summary: Say how the request behind a permit ended
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [permit]
              properties:
                permit: {type: string}
                cost: {type: [integer, "null"], minimum: 0, maximum: 1000000000}
                status: {type: [integer, "null"], minimum: 100, maximum: 599}
      responses:
        "200":
          description: "`settled` is false if the permit was settled before, has expired, or was never issued."
          content:
            application/json:
              example: {settled: true}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/NotACaller"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/forward-auth:
    get:
      summary: Decide a request for Caddy or Traefik
      parameters:
        - $ref: "#/components/parameters/ForwardedUri"
        - $ref: "#/components/parameters/ForwardedMethod"
        - $ref: "#/components/parameters/ForwardedHost"
        - $ref: "#/components/parameters/ForwardedFor"
        - $ref: "#/components/parameters/ClientId"
      responses:
        "200": {$ref: "#/components/responses/Admitted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/NotACaller"}
        "429": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/auth-request:
    get:
      summary: Decide a request for nginx
      description: ingress-nginx may describe the request by X-Original-URL and X-Original-Method instead.
      parameters:
        - $ref: "#/components/parameters/ForwardedUri"
        - $ref: "#/components/parameters/ForwardedMethod"
        - $ref: "#/components/parameters/ForwardedHost"
        - $ref: "#/components/parameters/ForwardedFor"
        - $ref: "#/components/parameters/ClientId"
      responses:
        "200": {$ref: "#/components/responses/Admitted"}
        "403":
          description: Not admitted. The answer for the client is in the headers.
          headers:
            X-Sluice-Status: {schema: {type: integer}, example: 429}
            X-Sluice-Body: {schema: {type: string}, example: '{"error":"Too many requests"}'}
            Retry-After: {$ref: "#/components/headers/RetryAfter"}

  /v1/ext-authz/{path}:
    get:
      summary: Decide a request for Envoy's ext_authz, which keeps its method and host and appends its path
      parameters:
        - {name: path, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/ForwardedFor"
        - $ref: "#/components/parameters/ClientId"
      responses:
        "200": {$ref: "#/components/responses/Admitted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/NotACaller"}
        "429": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/api/rules:
    get:
      summary: The rules in force, and the latest edit if it failed
      security: [{adminToken: []}]
      responses:
        "200":
          description: Long lists of values, overrides and mistakes are cut short.
          content:
            application/json:
              example:
                file: rules.yaml
                rules:
                  - {name: search, match: "path /search/**", per: [client], algorithm: sliding-window, limits: [60/1m],
                     overrides: ["tier vip: 600/1m"], shadow: false, sync: exact, onStoreFailure: local}
                failedReload: {at: "2026-05-01T12:00:00Z", mistakes: ['rules.yaml:7: two rules are named "search"']}
        "401": {$ref: "#/components/responses/NoToken"}

  /admin/api/status:
    get:
      summary: What the dashboard shows of the fleet, or with `?node=` of one node
      security: [{adminToken: []}]
      responses:
        "200":
          description: Its shape follows the dashboard, and may change in any release.
        "401": {$ref: "#/components/responses/NoToken"}

  /admin/api/explain:
    post:
      summary: Explains what each rule would make of a request, and charges nothing
      security: [{adminToken: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Check"}
            example: {client: ana, path: /}
      responses:
        "200": {description: "The verdict as `/v1/check` gives it, and an entry in `rules` for each rule."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}

  /admin/api/refusals:
    get:
      summary: Finds refused requests on all nodes, whose waits have not passed
      security: [{adminToken: []}]
      parameters:
        - {name: q, in: query, description: Any part of any value of the request., schema: {type: string}}
      responses:
        "200":
          description: "`refusals` has at most 50, and `silentNodes` says how many nodes did not answer."
        "401": {$ref: "#/components/responses/NoToken"}
    post:
      summary: Explains what its rules would now make of one of those requests, which is the body
      security: [{adminToken: []}]
      responses:
        "200": {description: "An explanation, as from `/admin/api/explain`."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}

  /admin/api/overrides:
    get:
      summary: The overrides that were made through this API, newest first
      security: [{adminToken: []}]
      responses:
        "200":
          description: "`problem` says why an override does not fit the present rules. `kept` is false if they end with this process."
          content:
            application/json:
              example:
                kept: true
                overrides:
                  - {id: 3f9a1c0b7d2e4a65, rule: plan, match: {client: acme}, limits: 1000/minute, note: trial,
                     createdAt: "2026-05-01T12:00:00Z", expiresAt: "2026-05-08T12:00:00Z", problem: null}
        "401": {$ref: "#/components/responses/NoToken"}
    post:
      summary: Make an override
      security: [{adminToken: []}]
      requestBody:
        content:
          application/json:
            example: {rule: plan, match: {client: acme}, limits: 1000/minute, for: 7d, note: trial}
      responses:
        "201": {description: "The override, with its `id`."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/api/overrides/{id}:
    delete:
      summary: End an override
      security: [{adminToken: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: The override has ended.}
        "401": {$ref: "#/components/responses/NoToken"}
        "404": {description: No override has that id.}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/api/counters:
    parameters:
      - {name: rule, in: query, required: true, schema: {type: string}, example: search}
      - name: attributes
        in: query
        description: One parameter for each attribute in the rule's `per`. Any others choose the override.
        schema: {type: object, additionalProperties: {type: string}}
        example: {client: ana}
    get:
      summary: Read one counter
      security: [{adminToken: []}]
      responses:
        "200":
          description: The answer to a peek of `/v1/check` at one more request, and the rule's name.
          content:
            application/json:
              example:
                rule: search
                allowed: true
                retryAfterMs: 0
                limits: [{rule: search, limit: 60, windowMs: 60000, remaining: 12, resetMs: 1200}]
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      summary: Reset one counter
      security: [{adminToken: []}]
      responses:
        "204": {description: The counter is empty.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    adminToken: {type: http, scheme: bearer, description: "`sluice.admin-token`. Without that setting, /admin is 404."}

  parameters:
    ClientId:
      {name: X-Client-Id, in: header, description: UTF-8, schema: {type: string, maxLength: 256}, example: ana}
    ForwardedUri: {name: X-Forwarded-Uri, in: header, required: true, schema: {type: string}, example: "/search?q=a"}
    ForwardedMethod: {name: X-Forwarded-Method, in: header, schema: {type: string}, example: GET}
    ForwardedHost: {name: X-Forwarded-Host, in: header, schema: {type: string}, example: example.com}
    ForwardedFor: {name: X-Forwarded-For, in: header, schema: {type: string}, example: 203.0.113.7}

  headers:
    RateLimit:
      {description: The limit closest to refusing., schema: {type: string}, example: '"default";a=2;w=10'}
    RateLimitPolicy:
      {description: Every enforced limit that applied., schema: {type: string}, example: '"default";q=3;w=10'}
    RetryAfter:
      {description: Seconds until the request fits. Absent if it never can., schema: {type: integer}, example: 3}

  responses:
    Admitted:
      description: Admitted. There is no body.
      headers:
        RateLimit: {$ref: "#/components/headers/RateLimit"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
    Refused:
      description: Over a limit. A rule may set another status and message.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
        RateLimit: {$ref: "#/components/headers/RateLimit"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
          example: {error: Too many requests}
    BadRequest:
      description: The call is malformed. Nothing was charged.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
          example: {error: X-Client-Id is not UTF-8}
    NotACaller:
      description: The peer is not in `sluice.callers`.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NoToken:
      description: The admin token is missing or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unavailable:
      description: Memory is full, Redis is away and a rule says deny, or the node is draining.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Text:
      type: [string, integer, "null"]
    Check:
      type: object
      additionalProperties: false
      properties:
        client: {$ref: "#/components/schemas/Text"}
        ip: {type: [string, "null"]}
        method: {$ref: "#/components/schemas/Text"}
        path: {$ref: "#/components/schemas/Text"}
        host: {$ref: "#/components/schemas/Text"}
        api: {$ref: "#/components/schemas/Text"}
        tier: {$ref: "#/components/schemas/Text"}
        attributes: {type: [object, "null"], additionalProperties: {$ref: "#/components/schemas/Text"}}
        cost: {type: [integer, "null"], minimum: 0, maximum: 1000000000, default: 1}
        mode: {type: [string, "null"], enum: [consume, peek, force, refund, null], default: consume}
        rules: {type: [array, "null"], minItems: 1, items: {type: string}, description: Limits the call to these rules.}
        settle: {type: [boolean, "null"], description: Asks for a permit.}
        waitMs: {type: [integer, "null"], minimum: 0, maximum: 3600000, description: How long the call may wait until it fits.}
    Decision:
      type: object
      required: [allowed, limits]
      properties:
        allowed: {type: boolean}
        refusedBy: {type: string}
        status: {type: integer, description: The status of the rule that refused.}
        message: {type: string, description: The message of the rule that refused.}
        permit: {type: string, description: What to send to /v1/settle.}
        retryAfterMs: {type: integer, description: 0 when allowed; absent if the cost can never fit.}
        limits:
          type: array
          items:
            type: object
            properties:
              rule: {type: string}
              limit: {type: integer}
              windowMs: {type: integer}
              remaining: {type: integer}
              resetMs: {type: integer, description: How long until more is left.}
              used: {type: integer}
              periodEnd: {type: string, format: date-time, description: When a fixed window ends.}
