rules:
  - {name: reports, match: {path: /v1/report}, limits: 1/250ms, queue: {wait: 10s}}
  - {name: streams, match: {path: [/v1/events, /v1/broken, /v1/later]}, algorithm: in-flight, limits: 1}
  - {name: exports, match: {path: /v1/export}, cost: reported, limits: 100/hour, status: 402, message: Buy more rows}
  - {name: failures, match: {path: /v1/unlock}, limits: 2/hour, count-when: {status: 401}}
