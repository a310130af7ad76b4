version: 1
server: web1-k3x7qa
repositories:
  - location: /var/backups/lempctl
    password: first
    used: true
  - location: s3:s3.example/bucket
    password: it's "#2"
    earlier-passwords:
      - first
    credentials:
      AWS_ACCESS_KEY_ID: "007"
