- name: Install lempctl
  ansible.builtin.copy:
    src: "{{ lempctl_binary }}"
    dest: /usr/local/bin/lempctl
    mode: "0755"
  when: lempctl_binary | length > 0
  diff: false
  register: lempctl_copy

- name: Apply
  vars:
    lempctl_on_trial: "{{ ansible_check_mode and lempctl_copy is changed }}"
    lempctl_trial_path: /root/.lempctl-check
  block:
    # Check mode has not installed the new build, and only that build can say what it would do.
    - name: Copy lempctl for the check alone
      ansible.builtin.copy:
        src: "{{ lempctl_binary }}"
        dest: "{{ lempctl_trial_path }}"
        mode: "0700"
      when: lempctl_on_trial | bool
      check_mode: false
      changed_when: false
      diff: false

    - name: Bring the server to its description
      ansible.builtin.command:
        argv:
          - "{{ lempctl_trial_path if lempctl_on_trial | bool else 'lempctl' }}"
          - apply
          - --file=-
          - --json
          - "--dry-run={{ ansible_check_mode }}"
          - "--prune={{ lempctl_prune | bool }}"
          - "--allow-pending={{ lempctl_allow_pending | bool }}"
        stdin: "{{ lempctl_server if lempctl_server is string else lempctl_server | to_nice_yaml }}"
      check_mode: false
      register: lempctl_run
      changed_when: (lempctl_run.stdout | default('{}', true) | from_json).changed | default(false)

    - name: Show the differences and the warnings
      vars:
        lempctl_result: "{{ lempctl_run.stdout | from_json }}"
      ansible.builtin.debug:
        msg: "{{ (lempctl_result.diff | default('')).splitlines() + lempctl_result.warnings }}"
      when: ansible_diff_mode and lempctl_run is changed or lempctl_result.warnings | length > 0
  always:
    - name: Remove the copy
      ansible.builtin.file:
        path: "{{ lempctl_trial_path }}"
        state: absent
      when: lempctl_on_trial | bool
      check_mode: false
      changed_when: false
      diff: false
