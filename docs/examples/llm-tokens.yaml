# Gives each team a monthly budget at a provider such as OpenAI or Anthropic. The teams never see the provider's key.
errors: openai

identity:
  api-keys: {header: [Authorization, X-Api-Key], file: keys.yaml}

# These models are made up. List your own, with your provider's prices for a million tokens. Any other model gets 403.
prices:
  - {match: {body.model: "large-*"}, input: 3, cached: 0.30, cache-write: 3.75, output: 15}
  - {match: {body.model: "small-*"}, input: 0.25, cached: 0.025, output: 2}

rules:
  - name: known-key
    except: {client: "*"}
    limits: 0/s
    status: 401
    message: A valid API key is required

  # The provider's key could do much more than a budget can meter, and could read what other teams have stored.
  - name: other-apis
    match: {client: "*"}
    limits: 0/s
    overrides:
      - match: &metered {method: POST, path: [/v1/chat/completions, /v1/responses, /v1/responses/compact, /v1/embeddings, /v1/messages]}
        limits: unlimited
      - {match: {method: POST, path: [/v1/responses/input_tokens, /v1/messages/count_tokens]}, limits: unlimited}
      - {match: {method: GET, path: /v1/models/**}, limits: unlimited}
    status: 403
    message: This API is not available through the proxy

  # The answer to such a call comes before its tokens are known.
  - name: background
    match: {method: POST, path: /v1/responses, body.background: "*"}
    except: {body.background: false}
    limits: 0/s
    status: 403
    message: Calls in the background are not available through the proxy

  - name: calls-at-once
    algorithm: in-flight
    limits: 20

  - name: tokens
    match: *metered
    per: [client, body.model]
    cost: tokens
    algorithm: token-bucket
    limits: 40000/minute burst 100000

  - name: budget
    match: *metered
    cost: price
    algorithm: fixed-window
    limits: $500/month
    notify-at: 80%
    message: This month's budget is used up

# `sluice validate` runs these.
tests:
  - {request: {method: POST, path: /v1/messages, ip: 203.0.113.7}, admits: 0}
  - {request: {method: POST, path: /v1/batches, client: search}, admits: 0}
  - {request: {method: GET, path: /v1/chat/completions, client: search}, admits: 0}
  - {request: {method: POST, path: /v1/messages, client: search, body.model: unlisted}, admits: 0}
  - {request: {method: GET, path: /v1/models, client: search}, meets: [other-apis, calls-at-once], admits: 20}
