---
# The release's archive for the machine, and its line's digest in SHA256SUMS. Both are required.
loopx_archive_url: ""
loopx_archive_sha256: ""

loopx_bin_dir: /usr/local/bin
loopx_releases_dir: /usr/local/lib/loopx-rs

# On the controller: the folder with loopx-skills.lock, and any patches.
loopx_lock_dir: ""

# Each has a `home`, and a `name` unless it is the user that the play runs as.
loopx_users: []
