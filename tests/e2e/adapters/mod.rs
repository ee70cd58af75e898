//! The ways into the lifecycle besides the command line: MCP, HTTP, the page and the session hook.

mod acceptance;
mod authority;
mod http_start;
mod http_transport;
mod mcp_peers;
mod mcp_protocol;
#[cfg(unix)]
mod page;
#[cfg(unix)]
mod session_hosts;
mod session_start;
mod surface;
