ftp:
  "007":
    password: "no"
    hash: $2a$08$first
  bob:
    password: 'it''s "a" \ $HOME #1: bücher'
    hash: $2a$08$second
custom:
  /etc/lempctl/custom/example.com/nginx.conf: "  expires 1d;\n"
acme:
  example.com:
    settings:
      acme-check: false
      acme-directory: ""
      acme-eab-kid: ""
      agree-tos: false
      email: site@example.com
    dns:
      CF_DNS_API_TOKEN: "007"
  server:
    settings:
      acme-check: true
      acme-directory: https://ca.example/dir
      acme-eab-kid: kid-1
      agree-tos: true
      email: me@example.com
    roots: "first\nsecond\n"
    eab-key: "a2V5"
