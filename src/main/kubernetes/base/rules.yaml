rules:
  - {name: client, limits: 600/minute}
  - {name: address, match: {ip: "*"}, per: ip, limits: 3000/minute}
