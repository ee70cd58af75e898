//! The real binary, run as a user would, in a throwaway home.

#![allow(clippy::disallowed_methods, reason = "tests arrange files directly")]

mod adapters;
mod board;
#[cfg(unix)]
mod bootstrap_site;
mod builds;
mod bundle;
#[cfg(unix)]
mod claude_probe;
#[cfg(unix)]
mod codex_probe;
mod ego_home;
mod ego_layout;
mod home;
mod http_client;
mod mcp_client;
#[cfg(target_os = "linux")]
mod mounts;
mod needs;
#[cfg(unix)]
mod peers;
mod project;
#[cfg(unix)]
mod reader_pages_rig;
#[cfg(unix)]
mod reader_space_fake;
#[cfg(unix)]
mod repo;
mod server;
mod tree;
mod update_home;
mod versions;

mod adapter_acceptance;
mod adapter_authority;
#[cfg(unix)]
mod bootstrap_bash;
#[cfg(unix)]
mod bootstrap_checkout;
#[cfg(unix)]
mod bootstrap_powershell;
#[cfg(unix)]
mod codex;
mod completions;
mod concurrent_runs;
mod doctor;
#[cfg(unix)]
mod doctor_aliases;
mod downloads;
mod ego_copy;
mod ego_mishaps;
#[cfg(unix)]
mod ego_reference;
mod ego_table;
mod ego_use;
mod ego_wording;
mod envelope;
#[cfg(target_os = "linux")]
mod filesystems;
mod first_run;
mod global_commands;
mod hints;
mod host_answers;
#[cfg(target_os = "linux")]
mod host_loading;
mod host_table;
mod http_start;
mod http_transport;
#[cfg(unix)]
mod lifecycle_agent;
mod lifecycle_boundary;
#[cfg(unix)]
mod lifecycle_fallback;
mod lifecycle_host;
#[cfg(target_os = "linux")]
mod lifecycle_kills;
mod lifecycle_leases;
mod lifecycle_places;
mod lifecycle_reads;
mod lifecycle_setup;
mod lifecycle_store;
mod lifecycle_todos;
mod lifecycle_turns;
mod lifecycle_tutorial;
mod mcp_peers;
mod mcp_protocol;
#[cfg(unix)]
mod ordinary_user;
#[cfg(unix)]
mod packaging;
#[cfg(unix)]
mod packs_bounds;
mod packs_edits;
#[cfg(unix)]
mod packs_hints;
mod packs_hosts;
mod packs_kept;
#[cfg(unix)]
mod packs_limits;
mod packs_local;
mod packs_lock;
mod packs_log;
#[cfg(unix)]
mod packs_pins;
#[cfg(unix)]
mod packs_team;
#[cfg(unix)]
mod packs_verify;
#[cfg(unix)]
mod page;
mod readback;
#[cfg(unix)]
mod reader_pages;
#[cfg(unix)]
mod reader_pages_images;
#[cfg(unix)]
mod reader_pages_x;
#[cfg(unix)]
mod reader_peers;
mod reader_setup;
#[cfg(unix)]
mod reader_space;
#[cfg(unix)]
mod reader_space_mishaps;
mod reconciliation;
#[cfg(unix)]
mod reference;
#[cfg(unix)]
mod released;
#[cfg(target_os = "linux")]
mod self_copies;
mod self_hook;
mod self_install;
#[cfg(unix)]
mod session_hosts;
mod session_start;
#[cfg(target_os = "linux")]
mod signals;
mod skills_copy;
mod skills_discovery;
mod skills_front_matter;
mod skills_history;
mod skills_import;
#[cfg(unix)]
mod skills_import_peer;
mod skills_ledger;
mod skills_limits;
mod skills_names;
mod skills_origins;
mod skills_ownership;
mod skills_reads;
mod skills_roots;
mod skills_use;
mod skills_wording;
mod sources_addresses;
mod sources_archives;
#[cfg(unix)]
mod sources_git;
mod surface;
mod terminal;
#[cfg(unix)]
mod update_builds;
#[cfg(unix)]
mod update_mishaps;
mod update_use;
#[cfg(windows)]
mod windows;
mod workflow_entry;
mod workflow_ownership;
mod workflow_results;
mod workflow_roots;
