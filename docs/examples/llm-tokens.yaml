# Gives each team a budget of tokens at a provider such as OpenAI or Anthropic. The teams never see the provider's key.
errors: openai

identity:
  api-keys: {header: [Authorization, X-Api-Key], file: keys.yaml}

rules:
  - name: known-key
    except: {client: "*"}
    limits: 0/s
    status: 401
    message: A valid API key is required

  # The provider's key could do more than these budgets can meter, such as batches and realtime sessions.
  - name: other-apis
    match: {client: "*"}
    except: {path: [/v1/chat/completions, /v1/responses, /v1/embeddings, /v1/messages, /v1/messages/count_tokens, /v1/models/**]}
    limits: 0/s
    status: 403
    message: This API is not available through the proxy

  - name: calls-at-once
    algorithm: in-flight
    limits: 20

  - name: tokens
    match: &metered {method: POST, path: [/v1/chat/completions, /v1/responses, /v1/embeddings, /v1/messages]}
    per: [client, body.model]
    cost: tokens
    algorithm: token-bucket
    limits: 40000/minute burst 100000

  - name: daily-tokens
    match: *metered
    cost: tokens
    algorithm: fixed-window
    limits: 2000000/day
    notify-at: 80%
    message: Today's budget of tokens is used up

# `sluice validate` runs these.
tests:
  - {request: {method: POST, path: /v1/messages, ip: 203.0.113.7}, admits: 0}
  - {request: {method: POST, path: /v1/batches, client: search}, meets: [other-apis, calls-at-once], admits: 0}
  - {request: {method: POST, path: /v1/messages, client: search, body.model: small}, meets: [calls-at-once, tokens, daily-tokens], admits: 20}
