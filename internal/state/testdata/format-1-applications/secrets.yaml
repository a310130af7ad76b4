ftp: {}
custom: {}
auth:
  blog.example.com:
    bob:
      password: "no"
      hash: $2a$04$hash
