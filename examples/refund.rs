//! A support desk that holds each refund for a person's approval, and can be restarted meanwhile.
//!
//! ```sh
//! cargo run --example refund -- FOLDER [127.0.0.1:3000]
//! curl localhost:3000/tickets/t1 -d 'Order 7731 arrived broken. Please refund my 30 euros.'
//! # Stop the server, and start it again.
//! curl localhost:3000/tickets/t1
//! curl -X POST localhost:3000/tickets/t1/calls/CALL_ID/approve
//! ```
//!
//! A real desk would let only its staff reach the last two routes.

mod support;

use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use formwork::model::{ChatModel, Message, Reply};
use formwork::{Agent, Answer, Context, MockModel, Paused, Rejection, StructuredError, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::fs;

#[derive(Deserialize, JsonSchema)]
struct Refund {
    order: u32,
    euros: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Resolution {
    /// What to tell the customer
    message: String,
    refunded: bool,
}

/// One customer's case, and the folder that it is stored in.
#[derive(Clone)]
struct Ticket {
    id: String,
    folder: PathBuf,
}

struct Desk {
    agent: Agent<Ticket>,
    folder: PathBuf,
}

/// Stands in for a payment provider, which pays once for each idempotency key.
async fn refund(cx: &Context<Ticket>, refund: Refund) -> Result<String, Rejection> {
    let call_id = cx.call_id.as_deref().unwrap_or_default();
    let key = format!("{}/{call_id}", cx.deps.id);
    let name = format!("{}.paid", data_encoding::HEXLOWER.encode(key.as_bytes()));
    match fs::File::create_new(cx.deps.folder.join(name)).await {
        Ok(_) => println!("paying {} euros for order {}", refund.euros, refund.order),
        Err(error) if error.kind() == AlreadyExists => {}
        Err(error) => return Err(error.into()),
    }
    Ok(format!("Refunded {} euros.", refund.euros))
}

fn app(model: impl ChatModel, folder: PathBuf) -> Router {
    let agent = Agent::new(model)
        .instructions("You are a shop's support desk. Refund broken goods with the refund tool.")
        .needs::<Ticket>()
        .tool(Tool::new("refund", "Refunds an order.", refund).needs_approval());
    Router::new()
        .route("/tickets/{id}", post(open).get(show))
        .route("/tickets/{id}/calls/{call}/{decision}", post(decide))
        .with_state(Arc::new(Desk { agent, folder }))
}

async fn open(State(desk): State<Arc<Desk>>, Path(id): Path<String>, text: String) -> HttpResult {
    let ticket = desk.ticket(id)?;
    if fs::try_exists(ticket.path()).await? {
        return Err(HttpError(
            StatusCode::CONFLICT,
            "the ticket is waiting for approval".into(),
        ));
    }
    let result = desk.agent.with(ticket.clone()).run(text).await;
    ticket.save_or_close(result).await
}

async fn show(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> HttpResult {
    Ok(waiting(&desk.ticket(id)?.load().await?))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Approve,
    Deny,
}

async fn decide(
    State(desk): State<Arc<Desk>>,
    Path((id, call, decision)): Path<(String, String, Decision)>,
) -> HttpResult {
    let ticket = desk.ticket(id)?;
    let mut paused = ticket.load().await?;
    let is_known = match decision {
        Decision::Approve => paused.approve(&call),
        Decision::Deny => paused.deny(&call, "A supervisor said no."),
    };
    // A run with no calls left was interrupted after its tools had run. Any decision resumes it.
    if !is_known && !paused.calls().is_empty() {
        return Err(HttpError(StatusCode::NOT_FOUND, "no such call".into()));
    }
    let result = desk.agent.with(ticket.clone()).resume(paused).await;
    ticket.save_or_close(result).await
}

impl Desk {
    fn ticket(&self, id: String) -> Result<Ticket, HttpError> {
        if id.len() > 32 || !id.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(HttpError(
                StatusCode::BAD_REQUEST,
                "an id is up to 32 letters and digits".into(),
            ));
        }
        let folder = self.folder.clone();
        Ok(Ticket { id, folder })
    }
}

impl Ticket {
    fn path(&self) -> PathBuf {
        self.folder.join(&self.id).with_extension("json")
    }

    async fn load(&self) -> Result<Paused, HttpError> {
        match fs::read(self.path()).await {
            Err(error) if error.kind() == NotFound => Err(HttpError(
                StatusCode::NOT_FOUND,
                "nothing is waiting".into(),
            )),
            stored => Ok(serde_json::from_slice(&stored?)?),
        }
    }

    /// Stores a run that can be resumed, and deletes one that has its answer.
    async fn save_or_close(
        &self,
        result: Result<Answer<Resolution>, StructuredError>,
    ) -> HttpResult {
        let error = match result {
            Ok(answer) => {
                if fs::try_exists(self.path()).await? {
                    fs::remove_file(self.path()).await?;
                }
                return Ok(Json(answer.output).into_response());
            }
            Err(error) => error,
        };
        let Some(paused) = error.paused() else {
            return Err(error.into());
        };
        // A rename is atomic, so a crash leaves the old state or the new one.
        let draft = self.path().with_extension("new");
        fs::write(&draft, serde_json::to_vec(paused)?).await?;
        fs::rename(&draft, self.path()).await?;
        // With nothing to approve, the run stopped at an outage or a tool's error.
        if paused.calls().is_empty() {
            return Err(error.into());
        }
        Ok(waiting(paused))
    }
}

fn waiting(paused: &Paused) -> Response {
    let body = json!({"waiting_for": paused.calls()});
    (StatusCode::ACCEPTED, Json(body)).into_response()
}

type HttpResult = Result<Response, HttpError>;

struct HttpError(StatusCode, String);

impl<E: std::error::Error> From<E> for HttpError {
    fn from(error: E) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

/// Asks for a refund, and then passes on what came of it.
fn mock() -> MockModel {
    MockModel::new().respond(|request| {
        Ok(match request.messages.last() {
            Some(Message::Tool(result)) => {
                let resolution = json!({"message": result.content, "refunded": !result.is_error});
                Reply::answer(request, resolution)
            }
            _ => Reply::default().with_tool_call("refund", json!({"order": 7731, "euros": 30})),
        })
    })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let Some(folder) = arguments.next() else {
        anyhow::bail!("usage: refund FOLDER [ADDRESS]");
    };
    let address = arguments.next().unwrap_or("127.0.0.1:3000".into());
    fs::create_dir_all(&folder).await?;

    let app = app(support::model_or(mock())?, folder.into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Sends one request to a server of its own, which shares only the folder with the others.
    async fn post_to_a_new_server(folder: &std::path::Path, path: &str) -> (u16, Value) {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}{path}", listener.local_addr().unwrap());
        let server = tokio::spawn(axum::serve(listener, app(mock(), folder.into())).into_future());
        let client = formwork::reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap();
        let response = client.post(url).body("It is broken.").send().await.unwrap();
        let status = response.status().as_u16();
        let body = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        server.abort();
        (status, body)
    }

    fn payments(folder: &std::path::Path) -> usize {
        let names = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path());
        names
            .filter(|name| name.extension().is_some_and(|end| end == "paid"))
            .count()
    }

    #[tokio::test]
    async fn a_refund_waits_across_a_restart_and_is_paid_only_if_approved() {
        for (decision, paid) in [("approve", 1), ("deny", 0)] {
            let folder = tempfile::tempdir().unwrap();
            let folder = folder.path();
            let (status, body) = post_to_a_new_server(folder, "/tickets/t1").await;
            assert_eq!(status, 202);
            assert_eq!(payments(folder), 0);

            let call = body["waiting_for"][0]["id"].as_str().unwrap();
            let path = format!("/tickets/t1/calls/{call}/{decision}");
            let (status, body) = post_to_a_new_server(folder, &path).await;
            assert_eq!(status, 200);
            assert_eq!(body["refunded"], paid == 1);

            let (status, _) = post_to_a_new_server(folder, &path).await;
            assert_eq!(status, 404);
            assert_eq!(payments(folder), paid);
        }
    }
}
