//! Running the binary in a throwaway home, talking to it, and finding the tools that tests need.

#[cfg(unix)]
pub(crate) mod claude_probe;
#[cfg(unix)]
pub(crate) mod codex_probe;
pub(crate) mod home;
pub(crate) mod http_client;
pub(crate) mod mcp_client;
#[cfg(target_os = "linux")]
pub(crate) mod mounts;
pub(crate) mod needs;
#[cfg(target_os = "linux")]
pub(crate) mod no_links;
#[cfg(unix)]
pub(crate) mod peers;
pub(crate) mod tree;
