//! The servers through which a host reaches the lifecycle and the reader. Each only carries calls
//! to its crate, and holds no rule of its own.

pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod reader;
pub(crate) mod stdio;
