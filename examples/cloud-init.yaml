#cloud-config
# Builds a server on its first boot. Change the lines that are marked.

write_files:
  - path: /root/server.yaml
    permissions: "0600"
    content: |
      email: me@example.com  # change
      agree-tos: yes
      sites:
        - domain: example.com  # change
          ssl: letsencrypt
          https-only: yes
          db: yes
          ftp-user: bob

  - path: /root/first-boot.sh
    permissions: "0700"
    content: |
      #!/bin/sh -eu
      url=https://downloads.example.com/lempctl  # change: where you keep your build
      sha256=SHA256_OF_THAT_BUILD  # change

      curl --fail --silent --show-error --location --retry 5 --retry-all-errors --output /root/lempctl "$url"
      echo "$sha256  /root/lempctl" | sha256sum --check --quiet
      install -m 755 /root/lempctl /usr/local/bin/lempctl
      rm /root/lempctl
      # A name whose DNS is not ready yet gets its certificate later, from the timer.
      exec /usr/local/bin/lempctl apply -f /root/server.yaml --allow-pending

runcmd:
  - [/root/first-boot.sh]
