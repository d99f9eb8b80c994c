//! The MCP server. Each tool is a struct of arguments, whose doc comments the model reads, over
//! the same code in [`crate::app`] that the command line calls.

mod anchor;
mod caller;
mod diff;
mod log;
mod paging;
mod restore;
mod status;
mod tool;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt as _};

use self::caller::Client;
use self::tool::Registration;

const INSTRUCTIONS: &str = "fp keeps checkpoints of this project's files, apart from git. An \
anchor is a sealed state of the files; name one by its id, its name, a time, `@` (the one the \
files are on) or `latest`, and add `-` for its parent. Use log, show and diff to see what earlier \
turns did, handoff to take up someone's work, and anchor to leave notes or to seal before a risky \
step. Use timetravel, revert and apply only when the user asks.";

struct McpServer {
    tools: [Registration; 9],
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fp", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().map(|tool| tool.listing.clone());
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.listing.name == request.name);
        let unknown = || ErrorData::invalid_params(format!("No tool `{}`", request.name), None);
        let call = tool.ok_or_else(unknown)?.call;
        let (arguments, client) = (request.arguments.unwrap_or_default(), Client::of(context));
        // The engine blocks, and the server must still answer pings and hear cancellations.
        let result = tokio::task::spawn_blocking(move || call(arguments, client)).await;
        result.map(Into::into).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// Serves on stdin and stdout until the client hangs up. A tool that is at work then finishes.
pub fn serve() -> Result<()> {
    let tools = [
        Registration::of::<status::StatusTool>(),
        Registration::of::<log::LogTool>(),
        Registration::of::<diff::DiffTool>(),
        Registration::of::<diff::ShowTool>(),
        Registration::of::<anchor::AnchorTool>(),
        Registration::of::<status::HandoffTool>(),
        Registration::of::<restore::TimetravelTool>(),
        Registration::of::<restore::RevertTool>(),
        Registration::of::<restore::ApplyTool>(),
    ];
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match (McpServer { tools }).serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            service => Ok(service?.waiting().await.map(drop)?),
        }
    })
}
