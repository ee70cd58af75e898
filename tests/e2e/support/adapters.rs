//! One way to make a call through the command line, MCP or HTTP.

use serde_json::{Value, json};

use crate::fixtures::board::Board;
use crate::support::http_client::Served;
use crate::support::mcp_client::Mcp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Mcp,
    Http,
}

pub(crate) enum Adapter {
    Mcp(Mcp),
    Http(Served),
}

impl Adapter {
    /// Starts a server that allows an agent's own writes, with `flags` besides.
    pub(crate) fn start(kind: Kind, board: &Board, flags: &str) -> Self {
        let writes = if kind == Kind::Http { "--allow-writes" } else { "" };
        Self::with(kind, board, &format!("{writes} {flags}"))
    }

    pub(crate) fn read_only(kind: Kind, board: &Board) -> Self {
        Self::with(kind, board, if kind == Kind::Mcp { "--read-only" } else { "" })
    }

    fn with(kind: Kind, board: &Board, flags: &str) -> Self {
        let command = |name| board.home.loopx_command(&format!("{name} {flags}"));
        match kind {
            Kind::Mcp => Self::Mcp(Mcp::start(command("mcp"))),
            Kind::Http => Self::Http(Served::start(command("--json serve"))),
        }
    }

    /// Makes a call, and checks that the transport reports success exactly when `ok` is true.
    #[track_caller]
    pub(crate) fn call(&mut self, name: &str, arguments: &Value) -> Value {
        let (is_ok, answer) = match self {
            Self::Mcp(mcp) => {
                let mut result = mcp.tool(name, arguments.clone());
                (result["isError"] != true, result["structuredContent"].take())
            }
            Self::Http(served) => {
                let (status, answer) = served.call(name, arguments);
                (status == 200, answer)
            }
        };
        assert_eq!(answer["ok"], is_ok, "{name}: {answer:#}");
        answer
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, name: &str, arguments: &Value) -> Value {
        let answer = self.call(name, arguments);
        assert_eq!(answer["ok"], true, "{name}: {answer:#}");
        answer
    }

    #[track_caller]
    pub(crate) fn preview(&mut self, name: &str, arguments: &Value) -> Value {
        self.ok(name, &with(arguments, "dry_run", &json!(true)))
    }

    /// Previews, then writes with the receipt. Gives the first refusal, if there is one.
    #[track_caller]
    pub(crate) fn write(&mut self, name: &str, arguments: &Value) -> Value {
        let preview = self.call(name, &with(arguments, "dry_run", &json!(true)));
        if preview["ok"] == false {
            return preview;
        }
        self.call(name, &with(arguments, "receipt", &preview["receipt"]))
    }

    pub(crate) fn stop(self) {
        match self {
            Self::Mcp(mcp) => assert!(mcp.close().success()),
            Self::Http(served) => served.stop(),
        }
    }
}

pub(crate) fn with(arguments: &Value, key: &str, value: &Value) -> Value {
    let mut arguments = arguments.clone();
    arguments[key] = value.clone();
    arguments
}

/// Makes a test for MCP and one for HTTP from each function of a [`Kind`].
macro_rules! for_both_servers {
    ($($name:ident),* $(,)?) => {
        mod mcp {
            $(#[test] fn $name() { super::$name(crate::support::adapters::Kind::Mcp) })*
        }
        mod http {
            $(#[test] fn $name() { super::$name(crate::support::adapters::Kind::Http) })*
        }
    };
}
pub(crate) use for_both_servers;
