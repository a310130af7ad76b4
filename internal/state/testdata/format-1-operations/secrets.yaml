ftp:
  "007":
    password: "no"
    hash: $2a$08$first
  bob:
    password: 'it''s "a" \ $HOME #1: bücher'
    hash: $2a$08$second
custom:
  /etc/lempctl/custom/example.com/nginx.conf: "  expires 1d;\n"
