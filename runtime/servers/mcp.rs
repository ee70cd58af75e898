//! The lifecycle's operations as MCP tools.

use std::future;
use std::sync::Arc;

use loopx_lifecycle::facade::{Answer, Facade, OPERATIONS, Operation};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

const INSTRUCTIONS: &str = "\
`start_goal` with `new_agent` turns a task into a goal. In a turn on a LoopX goal, call `quota_should_run` first and follow its `interaction_contract`: \
work only if `should_run` is true, and put any question for the user to the user. After the work, \
call `todo_complete` or `todo_update`, then `refresh_state`, then `quota_spend_slot` once. A result \
with `ok` false is a blocker: follow its `hint`, and do not work around it. Gates and rewards are \
the user's to decide. `cli_fallback` is the command that does the same as a call.";

pub(crate) struct Server(Arc<Facade>);

impl Server {
    pub(crate) fn new(facade: Facade) -> Self {
        Self(Arc::new(facade))
    }

    fn tool(&self, operation: &Operation) -> Tool {
        let write = operation.write.filter(|_| !self.0.only_reads(operation));
        let terms = match write {
            None if operation.write.is_some() => {
                " This server only previews it: pass `dry_run`, and give the user `cli_fallback`."
            }
            Some(write) if write.class.is_users() => {
                " Only on the user's word: preview it with `dry_run`, then send that `receipt`."
            }
            _ => "",
        };
        let annotations = ToolAnnotations::new()
            .read_only(write.is_none())
            .destructive(write.is_some_and(|write| write.overwrites))
            .idempotent(write.is_none_or(|write| write.is_idempotent))
            .open_world(false);
        Tool::new(operation.name, format!("{}{terms}", operation.summary), operation.schema())
            .with_annotations(annotations)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loopx", crate::settings::BUILD.version))
            .with_instructions(INSTRUCTIONS)
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListToolsResult, ErrorData>> {
        let tools = OPERATIONS.iter().map(|operation| self.tool(operation)).collect();
        future::ready(Ok(ListToolsResult::with_all_items(tools)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let operation = Operation::find(&request.name).ok_or_else(|| {
            ErrorData::invalid_params("there is no such tool: `tools/list` names them", None)
        })?;
        let (facade, arguments) = (Arc::clone(&self.0), request.arguments.unwrap_or_default());
        let answer = tokio::task::spawn_blocking(move || facade.call(operation, arguments)).await;
        let answer = answer.map_err(|_| {
            let help = operation.words.join(" ");
            ErrorData::internal_error(format!("the call crashed: use `loopx {help}`"), None)
        })?;
        Ok(result(answer).into())
    }
}

fn result(Answer { refusal, json }: Answer) -> CallToolResult {
    let structured = serde_json::from_str(&json).ok();
    let mut result = CallToolResult::success(vec![ContentBlock::text(json)]);
    result.structured_content = structured;
    result.is_error = Some(refusal.is_some());
    result
}
