//! Against a real MCP server: npm's `@modelcontextprotocol/server-everything`, which `npx` fetches.

use formwork::mcp::rmcp::service::RunningService;
use formwork::mcp::rmcp::transport::TokioChildProcess;
use formwork::mcp::rmcp::{RoleClient, ServiceExt};
use formwork::model::{Reply, ToolResult};
use tokio::process::Command;

use super::*;

async fn everything() -> RunningService<RoleClient, ()> {
    let mut command = Command::new("npx");
    command.args(["--yes", "@modelcontextprotocol/server-everything@2026.8.31"]);
    let transport = TokioChildProcess::new(command).unwrap();
    ().serve(transport).await.unwrap()
}

fn results(messages: &[Message]) -> Vec<&ToolResult> {
    let results = messages.iter().filter_map(|message| match message {
        Message::Tool(result) => Some(result),
        _ => None,
    });
    results.collect()
}

#[tokio::test]
#[ignore = "needs npx"]
async fn a_servers_tools_give_text_images_and_errors() {
    let client = everything().await;
    let tools = formwork::mcp::tools(&client).await.unwrap();
    let calls = Reply::default()
        .with_tool_call("get-sum", r#"{"a": "2", "b": 3}"#)
        .with_tool_call("get-tiny-image", "{}")
        .with_tool_call("get-sum", r#"{"a": 2}"#)
        .with_tool_call("get-resource-reference", r#"{"resourceId": -1}"#)
        .with_tool_call("get-resource-reference", r#"{"resourceType": "Blob"}"#)
        .with_tool_call("get-structured-content", r#"{"location": "Chicago"}"#);
    let mock = MockModel::new().reply(calls).answer(5);

    let answer = agent(&mock).tools(tools).run::<u8>("Go.").await.unwrap();

    let [sum, image, misfit, refused, blob, structured, _] = results(&answer.messages)[..] else {
        panic!("{:?}", answer.messages)
    };
    assert_eq!(sum.content, "The sum of 2 and 3 is 5.");
    assert!(image.attachments[0].is_image() && image.content.contains("[attachment 1]"));
    assert!(image.content.len() < 200, "{}", image.content);
    assert!(misfit.content.starts_with(r#"Error: invalid "get-sum": b"#));
    assert!(refused.is_error && refused.content.contains("resourceId"));
    assert!(blob.content.contains("This is a base64 blob"), "{blob:?}");
    assert!(serde_json::from_str::<Value>(&structured.content).unwrap()["humidity"].is_number());
    client.cancel().await.unwrap();
}

#[tokio::test]
#[ignore = "needs npx"]
async fn a_server_that_has_gone_ends_the_run() {
    let client = everything().await;
    let tools = formwork::mcp::tools(&client).await.unwrap();
    client.cancel().await.unwrap();
    let mock = MockModel::new().tool_call("echo", json!({"message": "Hello."}));

    let error = agent(&mock)
        .tools(tools)
        .run::<String>("Go.")
        .await
        .unwrap_err();

    assert_eq!(error.code(), "TOOL_FAILED");
}
