---
- name: Check the role's variables
  ansible.builtin.assert:
    that:
      - loopx_archive_url | length > 0
      - loopx_archive_sha256 is match('^[0-9a-f]{64}$')
      - loopx_users | length == 0 or (loopx_lock_dir ~ '/loopx-skills.lock') is file
    fail_msg: Set loopx_archive_url and loopx_archive_sha256, and for users a loopx_lock_dir with a lock file.
    quiet: true

- name: Name the release's folder
  ansible.builtin.set_fact:
    loopx_release: "{{ loopx_releases_dir }}/{{ loopx_archive_sha256[:16] }}"

- name: See whether this release is there
  ansible.builtin.stat:
    path: "{{ loopx_release }}/loopx"
    get_checksum: false
  register: loopx_binary

# The binary gets its name last, so a run that is killed leaves nothing that passes for a release.
- name: Fetch the release
  when: not loopx_binary.stat.exists and not ansible_check_mode
  block:
    - name: Make its folder
      ansible.builtin.file:
        path: "{{ loopx_release }}/unpacked"
        state: directory
        mode: "0755"

    - name: Download and check the archive
      ansible.builtin.get_url:
        url: "{{ loopx_archive_url }}"
        checksum: sha256:{{ loopx_archive_sha256 }}
        dest: "{{ loopx_release }}/unpacked/loopx.tar.gz"
        mode: "0644"

    # The unarchive module needs GNU tar, and as root keeps the packager's user id.
    - name: Unpack it  # noqa: command-instead-of-module
      ansible.builtin.command:
        argv: [tar, -xzf, loopx.tar.gz, --no-same-owner, loopx]
        chdir: "{{ loopx_release }}/unpacked"
      changed_when: true

    - name: Put the binary in place
      ansible.builtin.copy:
        src: "{{ loopx_release }}/unpacked/loopx"
        dest: "{{ loopx_release }}/loopx"
        remote_src: true
        mode: "0755"

    - name: Remove what was unpacked
      ansible.builtin.file:
        path: "{{ loopx_release }}/unpacked"
        state: absent

- name: See what has the command's name
  ansible.builtin.stat:
    path: "{{ loopx_bin_dir }}/loopx"
    get_checksum: false
  register: loopx_command

- name: Leave another program of that name alone
  ansible.builtin.assert:
    that: not loopx_command.stat.exists or (loopx_command.stat.lnk_target | default('')).startswith(loopx_releases_dir)
    fail_msg: "{{ loopx_bin_dir }}/loopx was not put there by this role. Remove it, or set loopx_bin_dir."
    quiet: true

- name: See whether the command's folder is there
  ansible.builtin.stat:
    path: "{{ loopx_bin_dir }}"
    get_checksum: false
  register: loopx_folder

- name: Make the command's folder
  ansible.builtin.file:
    path: "{{ loopx_bin_dir }}"
    state: directory
    mode: "0755"
  when: not loopx_folder.stat.exists

- name: Link the command
  ansible.builtin.file:
    src: "{{ loopx_release }}/loopx"
    dest: "{{ loopx_bin_dir }}/loopx"
    state: link
    force: true
    follow: false

- name: Sync each user's skills
  ansible.builtin.include_tasks:
    file: user.yml
    apply:
      become: "{{ loopx_user.name is defined }}"
      become_user: "{{ loopx_user.name | default('root') }}"
      environment:
        HOME: "{{ loopx_user.home }}"
        XDG_DATA_HOME: "{{ loopx_user.home }}/.local/share"
  loop: "{{ loopx_users }}"
  loop_control:
    loop_var: loopx_user
