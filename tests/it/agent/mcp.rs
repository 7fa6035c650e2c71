//! The tools of MCP servers. The ignored tests use a real one, npm's
//! `@modelcontextprotocol/server-everything`, which `npx` fetches.

use formwork::mcp::rmcp::service::RunningService;
use formwork::mcp::rmcp::transport::TokioChildProcess;
use formwork::mcp::rmcp::{RoleClient, ServiceExt};
use formwork::model::{Reply, ToolResult};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::Command;

use super::*;

async fn everything() -> RunningService<RoleClient, ()> {
    let mut command = Command::new("npx");
    command.args(["--yes", "@modelcontextprotocol/server-everything@2026.8.31"]);
    let transport = TokioChildProcess::new(command).unwrap();
    ().serve(transport).await.unwrap()
}

/// A server in this process. Each of its tools gives the name that it was called by.
async fn serve(connection: DuplexStream, names: Vec<String>) {
    let (input, mut output) = tokio::io::split(connection);
    let mut lines = BufReader::new(input).lines();
    let tools: Vec<_> = names
        .iter()
        .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))
        .collect();
    while let Some(line) = lines.next_line().await.unwrap() {
        let request: Value = serde_json::from_str(&line).unwrap();
        let parameters = &request["params"];
        let result = match request["method"].as_str().unwrap() {
            "initialize" => json!({
                "protocolVersion": parameters["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "names", "version": "1"},
            }),
            "tools/list" => json!({"tools": tools}),
            "tools/call" => json!({"content": [{"type": "text", "text": parameters["name"]}]}),
            _notification => continue,
        };
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        output
            .write_all(format!("{response}\n").as_bytes())
            .await
            .unwrap();
    }
}

/// The names that the model sees. It checks that each leads to the server's tool of its position.
async fn names_for_the_model(names: &[&str]) -> Vec<String> {
    let (ours, theirs) = tokio::io::duplex(4096);
    tokio::spawn(serve(
        theirs,
        names.iter().map(ToString::to_string).collect(),
    ));
    let client = ().serve(ours).await.unwrap();
    let tools = formwork::mcp::tools(&client).await.unwrap();
    let renamed: Vec<String> = tools.iter().map(|tool| tool.name().into()).collect();

    let mut reply = Reply::default();
    for name in &renamed {
        reply = reply.with_tool_call(name, "{}");
    }
    let agent = Agent::new(MockModel::new().reply(reply).text("Done.")).tools(tools);
    let answer = agent.run::<String>("Go.").await.unwrap();
    assert_eq!(&texts(&answer.messages)[2..][..names.len()], names);
    renamed
}

#[tokio::test]
async fn a_name_that_a_vendor_would_refuse_is_changed() {
    let renamed = names_for_the_model(&["files.read", "3d/view", "größe", "get-sum"]).await;
    assert_eq!(renamed, ["files_read", "_3d_view", "gr__e", "get-sum"]);
}

#[tokio::test]
async fn a_changed_name_never_takes_that_of_another_tool() {
    let renamed = names_for_the_model(&["files.read", "files/read", "files_read"]).await;
    assert_eq!(renamed, ["files_read_2", "files_read_3", "files_read"]);
}

#[tokio::test]
async fn long_names_are_cut_and_stay_apart() {
    let start = "x".repeat(70);
    let renamed = names_for_the_model(&[&format!("{start}a"), &format!("{start}b")]).await;
    assert_eq!(renamed, ["x".repeat(64), "x".repeat(62) + "_2"]);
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

    let [sum, image, invalid, refused, blob, structured, _] = results(&answer.messages)[..] else {
        panic!("{:?}", answer.messages)
    };
    assert_eq!(sum.content, "The sum of 2 and 3 is 5.");
    assert!(image.attachments[0].is_image());
    assert!(image.content.contains("[attachment 1]"));
    assert!(image.content.len() < 200, "{}", image.content);
    assert!(
        invalid
            .content
            .starts_with(r#"Error: invalid "get-sum": b"#)
    );
    assert!(refused.is_error);
    assert!(refused.content.contains("resourceId"));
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
