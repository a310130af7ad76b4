# The server, with the keys of lempctl's file. Quote a PHP version: Ansible reads 8.10 as 8.1.
# It may also be the file's text, as in "{{ lookup('file', 'server.yaml') }}".
lempctl_server:
  sites: []

# A build of lempctl on the controller. Leave it empty where the servers have one.
lempctl_binary: ""

# Stop serving the sites that lempctl_server does not list. Their data stays.
lempctl_prune: false

# Succeed while a certificate is still to come.
lempctl_allow_pending: false
