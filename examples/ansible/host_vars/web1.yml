lempctl_server:
  sites:
    - domain: example.com
      https-only: yes
      db: yes
