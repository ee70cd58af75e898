---
- name: Copy the patches and the lock file, and keep those that they replace
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ loopx_user.home }}/.agents/"
    backup: true
    follow: true
    mode: "0644"
  loop: "{{ query('fileglob', loopx_lock_dir ~ '/loopx-skills.*.patch', loopx_lock_dir ~ '/loopx-skills.lock') }}"
  register: loopx_lock

# In check mode, a new program or lock file is not there to ask. It is reported as a change above.
- name: Sync the skills, and refresh any bundled ones
  ansible.builtin.command:
    argv: "{{ [loopx_release ~ '/loopx', '--json'] + item + (['--dry-run'] if ansible_check_mode else []) }}"
  loop:
    - [skills, sync, --global, --frozen]
    - [hook, post-upgrade]
  check_mode: false
  when: not ansible_check_mode or loopx_binary.stat.exists and not loopx_lock.changed
  register: loopx_run
  # A preview cannot say more of an interrupted run than that the next will end it.
  failed_when: loopx_run.rc != 0 and not (ansible_check_mode and '"recovery_pending"' in loopx_run.stdout)
  changed_when: >-
    (loopx_run.stdout | default('{}', true) | from_json).changed | default(false)
    or loopx_run.stdout is search('"(would_[a-z]+|recovered|recovery_pending)"')
