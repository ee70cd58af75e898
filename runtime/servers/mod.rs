//! The servers through which a host reaches the lifecycle. Each only carries the calls of a
//! [`loopx_lifecycle::facade::Facade`], and holds no rule of its own.

pub(crate) mod http;
pub(crate) mod mcp;
