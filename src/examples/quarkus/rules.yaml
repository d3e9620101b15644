rules:
  - {name: orders, match: {path: /v1/orders}, limits: 3/minute}
  - {name: reports, match: {path: /v1/report}, limits: 1/250ms, queue: {wait: 10s}}
  - {name: streams, match: {path: /v1/events}, algorithm: in-flight, limits: 1}
