- name: Keep the web servers as described
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: lempctl
      lempctl_binary: "{{ playbook_dir }}/lempctl"
