//! The tools of an MCP server, through the official [`rmcp`] crate.
//!
//! Connect with `rmcp`, over whichever of its transports you turn on, and keep the client alive for
//! as long as the tools are in use.
//!
//! ```no_run
//! use formwork::Agent;
//! use formwork::mcp::rmcp::ServiceExt;
//! use formwork::mcp::rmcp::transport::TokioChildProcess;
//! use tokio::process::Command;
//!
//! # async fn example(agent: Agent) -> Result<(), Box<dyn std::error::Error>> {
//! let client = ().serve(TokioChildProcess::new(Command::new("my-mcp-server"))?).await?;
//! let tools = formwork::mcp::tools(&client).await?.into_iter().map(|tool| match tool.name() {
//!     "delete_file" => tool.needs_approval(),
//!     _ => tool,
//! });
//! let answer = agent.tools(tools).run::<String>("Tidy up my notes.").await?;
//! # Ok(()) }
//! ```

use std::collections::HashSet;
use std::sync::Arc;

/// The version of rmcp that this crate uses.
pub use rmcp;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, ErrorCode, ResourceContents,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde::Serialize;
use serde_json::Value;

use super::{Rejection, Retry, Tool};
use crate::model::names::{MAX_NAME_LENGTH, is_name_character};
use crate::model::{Attachment, Source};

/// What vendors take. They refuse a whole request for one image in another format, such as SVG.
const READABLE: [&str; 5] = [
    "application/pdf",
    "image/gif",
    "image/jpeg",
    "image/png",
    "image/webp",
];

/// Every tool that the server lists.
///
/// Arguments are checked against the server's schema before they are sent. A result's text, images
/// and PDFs reach the model, and so does an error that the tool reports. A lost connection ends the
/// run with `TOOL_FAILED`. A name that some vendor would refuse is changed: `files.read` becomes
/// `files_read`.
pub async fn tools<D: Send + Sync + 'static>(
    server: &Peer<RoleClient>,
) -> Result<Vec<Tool<D>>, ServiceError> {
    let listed = server.list_all_tools().await?;
    let names = portable_names(&listed);
    let tools = listed.into_iter().zip(names).map(|(tool, name)| {
        let server = server.clone();
        let description = tool.description.map(String::from).or(tool.title);
        let parameters = Value::Object(Arc::unwrap_or_clone(tool.input_schema));
        let request = CallToolRequestParams::new(tool.name);
        Tool::from_schema(
            name,
            description.unwrap_or_default(),
            parameters,
            move |arguments: Value| call(server.clone(), request.clone(), arguments),
        )
    });
    Ok(tools.collect())
}

/// A name for each tool that suits every vendor. One that already does is never changed.
fn portable_names(tools: &[rmcp::model::Tool]) -> Vec<String> {
    let mut taken: HashSet<String> = tools.iter().map(|tool| tool.name.to_string()).collect();
    let mut names = Vec::new();
    for tool in tools {
        let stem = portable(&tool.name);
        let mut name = stem.clone();
        if name != tool.name {
            let mut number = 1;
            while !taken.insert(name.clone()) {
                number += 1;
                let suffix = format!("_{number}");
                name = stem.clone();
                name.truncate(MAX_NAME_LENGTH - suffix.len());
                name += &suffix;
            }
        }
        names.push(name);
    }
    names
}

fn portable(name: &str) -> String {
    let mut portable = name.replace(|c| !is_name_character(c), "_");
    if !portable.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        portable.insert(0, '_');
    }
    portable.truncate(MAX_NAME_LENGTH);
    portable
}

async fn call(
    server: Peer<RoleClient>,
    mut request: CallToolRequestParams,
    arguments: Value,
) -> Result<Parts, Rejection> {
    let Value::Object(arguments) = arguments else {
        return Err(Retry::new("The arguments must be an object.").into());
    };
    request.arguments = Some(arguments);
    match server.call_tool(request).await {
        Ok(result) => parts_of(result),
        // Some servers report arguments that they do not like as an error of the protocol.
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::INVALID_PARAMS => {
            Err(Retry::new(error.message).into())
        }
        Err(error) => Err(error.into()),
    }
}

/// A result that is all text is sent as that text, and any other as a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Parts {
    Text(String),
    Mixed(Vec<Part>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Attachment(Attachment),
}

fn parts_of(result: CallToolResult) -> Result<Parts, Rejection> {
    let mut parts: Vec<Part> = result.content.into_iter().map(part_of).collect();
    // A server should repeat its structured result as text, and not all do.
    if let Some(structured) = result.structured_content
        && !parts.iter().any(|part| is_text_of(part, &structured))
    {
        parts.push(Part::Text(structured.to_string()));
    }
    let mut texts = Vec::new();
    for part in &parts {
        if let Part::Text(text) = part {
            texts.push(text.as_str());
        }
    }
    if result.is_error == Some(true) {
        Err(Retry::new(texts.join("\n")).into())
    } else if texts.len() == parts.len() {
        Ok(Parts::Text(texts.join("\n")))
    } else {
        Ok(Parts::Mixed(parts))
    }
}

fn is_text_of(part: &Part, value: &Value) -> bool {
    match part {
        Part::Text(text) => serde_json::from_str::<Value>(text).is_ok_and(|read| read == *value),
        Part::Attachment(_) => false,
    }
}

fn part_of(block: ContentBlock) -> Part {
    match block {
        ContentBlock::Text(text) => Part::Text(text.text),
        ContentBlock::Image(image) => binary(&image.mime_type, image.data),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type),
        ContentBlock::ResourceLink(link) => Part::Text(format!("{}: {}", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => Part::Text(text),
            ResourceContents::BlobResourceContents {
                mime_type, blob, ..
            } => binary(mime_type.as_deref().unwrap_or("binary"), blob),
            _ => left_out("unknown"),
        },
        _ => left_out("unknown"),
    }
}

fn binary(media_type: &str, base64: String) -> Part {
    if media_type.starts_with("text/")
        && let Ok(bytes) = data_encoding::BASE64.decode(base64.as_bytes())
        && let Ok(text) = String::from_utf8(bytes)
    {
        return Part::Text(text);
    }
    let attachment = Attachment::new(media_type, Source::Base64(Arc::new(base64)));
    if READABLE.contains(&attachment.media_type.as_str()) {
        Part::Attachment(attachment)
    } else {
        left_out(media_type)
    }
}

fn left_out(media_type: &str) -> Part {
    Part::Text(format!("[{media_type} content, which cannot be shown]"))
}
