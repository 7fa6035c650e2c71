//! A vendor on loopback, with the batch APIs of OpenAI, Anthropic and Gemini, and live calls.
//!
//! `sdks.py` checks it against their own SDKs. Its model is in [`model`](super::model).

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::model::{self, Question};
use super::server::{Received, Response, Server};

pub const KEY: &str = "test-key";

pub struct Vendor {
    server: Server,
    state: Arc<Mutex<State>>,
}

/// Given a request and a way to serve it, makes the response.
type Hook = Box<dyn FnMut(&Received, &mut dyn FnMut() -> Response) -> Response + Send>;

#[derive(Default)]
pub struct State {
    /// Each question that was answered, and so billed.
    pub billed: Vec<Question>,
    pub batches: Vec<Batch>,
    pub live_calls: usize,
    /// Whether a question's first batch may lose it, fail it or expire.
    pub is_troubled: bool,
    /// Whether batches run until they are cancelled.
    pub is_slow: bool,
    /// A batch with more requests than this finds the queue full.
    pub queue: Option<usize>,
    pub hook: Option<Hook>,
    files: Vec<String>,
    seen: HashSet<Question>,
}

#[derive(Clone, Copy, PartialEq)]
enum Api {
    OpenAi,
    Anthropic,
    Gemini,
}

pub struct Batch {
    api: Api,
    /// The id and the body of each.
    pub requests: Vec<(String, Value)>,
    /// The body that created it, less any requests.
    created_by: Value,
    looks: u32,
    stage: Stage,
    results: Vec<(String, Outcome)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    Done,
    Expired,
    Cancelled,
    QueueFull,
}

enum Outcome {
    Reply(Value),
    Error(u16),
    NotRun,
}

impl Vendor {
    pub async fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::answering(move |request| {
            let mut state = shared.lock().unwrap();
            let Some(mut hook) = state.hook.take() else {
                return state.serve(request);
            };
            let response = hook(request, &mut || state.serve(request));
            state.hook = Some(hook);
            response
        });
        Self {
            server: server.await,
            state,
        }
    }

    pub fn url(&self) -> &str {
        self.server.url()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

pub fn is_create(request: &Received) -> bool {
    let target = &request.target;
    target.ends_with("/batches") || target.ends_with(":batchGenerateContent")
}

pub fn error(status: u16, message: &str) -> Response {
    Response::json(json!({"error": {"message": message}})).status(status)
}

impl State {
    /// Fails unless each of these rows' questions was paid for, and none twice.
    pub fn assert_paid_once(&self, rows: impl IntoIterator<Item = u32>, context: &str) {
        let mut billed = self.billed.clone();
        billed.sort();
        let expected: Vec<_> = rows.into_iter().flat_map(model::questions_of).collect();
        assert_eq!(billed, expected, "{context}");
    }

    fn serve(&mut self, request: &Received) -> Response {
        let keys = ["authorization", "x-api-key", "x-goog-api-key"];
        let mut keys = keys.iter().filter_map(|name| request.headers.get(*name));
        if !keys.any(|key| key.ends_with(KEY)) {
            return error(401, "Incorrect API key provided.");
        }
        let (path, query) = request
            .target
            .split_once('?')
            .unwrap_or((&request.target, ""));
        let is_post = !request.body.is_empty();
        let segments: Vec<_> = path.split(['/', ':']).skip(1).collect();
        let body = match segments[..] {
            ["v1", "files"] => self.upload(request),
            ["v1", "files", id, "content"] => return self.download(id),
            ["v1", "batches"] if is_post => self.create_at_openai(request.json()),
            ["v1", "messages", "batches"] if is_post => self.create_at_anthropic(request.json()),
            ["v1beta", "models", _, "batchGenerateContent"] => {
                self.create_at_gemini(request.json())
            }
            [.., "batches"] => self.list(query, segments[0] == "v1beta", segments.len() == 3),
            [.., "batches", id] => self.look_at(number(id)),
            [.., "batches", id, "cancel"] => self.cancel(number(id)),
            [.., "batches", id, "results"] => {
                return lines(self.batches[number(id)].result_lines());
            }
            _ => return self.call(&request.json()),
        };
        Response::json(body)
    }

    fn call(&mut self, body: &Value) -> Response {
        self.live_calls += 1;
        match self.answer(body) {
            Outcome::Reply(reply) => Response::json(reply),
            _ => error(400, "The prompt is too long."),
        }
    }

    fn answer(&mut self, body: &Value) -> Outcome {
        let Some(reply) = model::reply(body) else {
            return Outcome::Error(400);
        };
        self.billed.push(model::question(body));
        Outcome::Reply(reply)
    }

    fn upload(&mut self, request: &Received) -> Value {
        let boundary = request.headers["content-type"]
            .split_once("boundary=")
            .unwrap()
            .1;
        let delimiter = format!("--{boundary}");
        let part = |name: &str| {
            let mut parts = request.body.split(&delimiter);
            let part = parts
                .find(|part| part.contains(&format!("; name=\"{name}\"")))
                .unwrap();
            part.split_once("\r\n\r\n")
                .unwrap()
                .1
                .strip_suffix("\r\n")
                .unwrap()
        };
        assert_eq!(part("purpose"), "batch");
        assert!(request.body.contains(".jsonl\"\r\n") && request.body.ends_with("--\r\n"));
        self.files.push(part("file").to_owned());
        json!({
            "id": format!("file-{}", self.files.len() - 1), "object": "file", "bytes": part("file").len(),
            "created_at": 1, "filename": "input.jsonl", "purpose": "batch", "status": "processed",
        })
    }

    fn download(&self, id: &str) -> Response {
        let wants_errors = id.starts_with("errors");
        let mut results = self.batches[number(id)].result_lines();
        results.retain(|line| (line["response"]["status_code"] != 200) == wants_errors);
        lines(results)
    }

    fn create_at_openai(&mut self, body: Value) -> Value {
        assert_eq!(body["completion_window"], "24h");
        let file = &self.files[number(body["input_file_id"].as_str().unwrap())];
        let requests = file.lines().map(|line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            assert_eq!(
                (&line["method"], &line["url"]),
                (&json!("POST"), &body["endpoint"])
            );
            assert_eq!(
                line["url"] == "/v1/responses",
                line["body"]["input"].is_array()
            );
            (line["custom_id"].take(), line["body"].take())
        });
        let requests = requests.collect();
        self.create(Api::OpenAi, requests, body)
    }

    fn create_at_anthropic(&mut self, mut body: Value) -> Value {
        let requests = body["requests"].as_array_mut().unwrap().drain(..);
        let requests = requests.map(|mut one| (one["custom_id"].take(), one["params"].take()));
        let requests = requests.collect();
        self.create(Api::Anthropic, requests, body)
    }

    fn create_at_gemini(&mut self, mut body: Value) -> Value {
        assert!(body.to_string().len() <= 20_000_000);
        let requests = &mut body["batch"]["inputConfig"]["requests"]["requests"];
        let requests = requests.as_array_mut().unwrap().drain(..);
        let requests =
            requests.map(|mut one| (one["metadata"]["key"].take(), one["request"].take()));
        let requests = requests.collect();
        self.create(Api::Gemini, requests, body)
    }

    fn create(&mut self, api: Api, requests: Vec<(Value, Value)>, created_by: Value) -> Value {
        let mut ids = HashSet::new();
        let mut checked = Vec::new();
        for (id, body) in requests {
            let id = id.as_str().unwrap().to_owned();
            let is_plain = id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            assert!(
                is_plain && id.len() <= 64 && ids.insert(id.clone()) && body["stream"].is_null()
            );
            checked.push((id, body));
        }
        let has_room = self.queue.is_none_or(|most| checked.len() <= most);
        self.batches.push(Batch {
            api,
            requests: checked,
            created_by,
            looks: 0,
            stage: if has_room {
                Stage::Running
            } else {
                Stage::QueueFull
            },
            results: Vec::new(),
        });
        self.describe(self.batches.len() - 1)
    }

    /// Time passes by looks: a batch ends at the second.
    fn look_at(&mut self, index: usize) -> Value {
        let batch = &mut self.batches[index];
        batch.looks += 1;
        if batch.looks >= 2 && batch.stage == Stage::Running && !self.is_slow {
            let expires = self.is_troubled && index == 1;
            self.end(index, if expires { Stage::Expired } else { Stage::Done });
        }
        self.describe(index)
    }

    fn cancel(&mut self, index: usize) -> Value {
        if self.batches[index].stage == Stage::Running {
            self.end(index, Stage::Cancelled);
        }
        self.describe(index)
    }

    fn end(&mut self, index: usize, stage: Stage) {
        let requests = self.batches[index].requests.clone();
        let run = match stage {
            Stage::Expired if self.batches[index].api == Api::Gemini => 0,
            Stage::Expired | Stage::Cancelled => requests.len() / 2,
            _ => requests.len(),
        };
        let mut rng = fastrand::Rng::with_seed(index as u64);
        let mut results = Vec::new();
        for (position, (id, body)) in requests.into_iter().enumerate() {
            let is_first_time = self.seen.insert(model::question(&body));
            let outcome = match rng.u8(..6) {
                _ if position >= run => Outcome::NotRun,
                0 if self.is_troubled && is_first_time => continue,
                1 if self.is_troubled && is_first_time => Outcome::Error(500),
                _ => self.answer(&body),
            };
            results.push((id, outcome));
        }
        rng.shuffle(&mut results);
        self.batches[index].results = results;
        self.batches[index].stage = stage;
    }

    /// Newest first, two to a page.
    fn list(&mut self, query: &str, is_gemini: bool, is_anthropic: bool) -> Value {
        let api = match (is_gemini, is_anthropic) {
            (true, _) => Api::Gemini,
            (_, true) => Api::Anthropic,
            _ => Api::OpenAi,
        };
        let cursor = ["after=", "after_id=", "pageToken="][api as usize];
        let cursor = query.split('&').find_map(|pair| pair.strip_prefix(cursor));
        let older = (0..cursor.map_or(self.batches.len(), number)).rev();
        let older: Vec<_> = older
            .filter(|&index| self.batches[index].api == api)
            .collect();
        let page: Vec<_> = older
            .iter()
            .take(2)
            .map(|&index| self.look_at(index))
            .collect();
        let has_more = older.len() > 2;
        if is_gemini {
            let token = has_more.then(|| format!("page-{}", older[1]));
            return json!({"operations": page, "nextPageToken": token.unwrap_or_default()});
        }
        let [first, last] =
            [page.first(), page.last()].map(|batch| batch.map(|batch| &batch["id"]));
        json!({"object": "list", "data": page, "has_more": has_more, "first_id": first, "last_id": last})
    }

    fn describe(&self, index: usize) -> Value {
        let batch = &self.batches[index];
        match batch.api {
            Api::OpenAi => batch.as_openai(index),
            Api::Anthropic => batch.as_anthropic(index),
            Api::Gemini => batch.as_gemini(index),
        }
    }
}

impl Batch {
    fn as_openai(&self, index: usize) -> Value {
        let status =
            ["in_progress", "completed", "expired", "cancelled", "failed"][self.stage as usize];
        let has_files = !matches!(self.stage, Stage::Running | Stage::QueueFull);
        let errors = json!({"object": "list", "data": [
            {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."},
        ]});
        json!({
            "id": format!("batch-{index}"), "object": "batch", "created_at": 1, "status": status,
            "endpoint": self.created_by["endpoint"], "completion_window": "24h",
            "input_file_id": self.created_by["input_file_id"], "metadata": self.created_by["metadata"],
            "output_file_id": has_files.then(|| format!("output-{index}")),
            "error_file_id": has_files.then(|| format!("errors-{index}")),
            "errors": (self.stage == Stage::QueueFull).then_some(errors),
        })
    }

    fn as_anthropic(&self, index: usize) -> Value {
        const TIME: &str = "2027-01-01T00:00:00Z";
        let has_ended = self.stage != Stage::Running;
        let [processing, succeeded] = if has_ended {
            [0, self.requests.len()]
        } else {
            [self.requests.len(), 0]
        };
        json!({
            "id": format!("msgbatch-{index}"), "type": "message_batch", "created_at": TIME, "expires_at": TIME,
            "processing_status": if has_ended { "ended" } else { "in_progress" },
            "request_counts": {"processing": processing, "succeeded": succeeded, "errored": 0, "canceled": 0, "expired": 0},
            "cancel_initiated_at": (self.stage == Stage::Cancelled).then_some(TIME), "archived_at": null,
            "results_url": has_ended.then(|| format!("/v1/messages/batches/msgbatch-{index}/results")),
        })
    }

    fn as_gemini(&self, index: usize) -> Value {
        let state = ["RUNNING", "SUCCEEDED", "EXPIRED", "CANCELLED", "FAILED"][self.stage as usize];
        let mut operation = json!({
            "name": format!("batches/batch-{index}"), "done": self.stage != Stage::Running,
            "metadata": {"displayName": self.created_by["batch"]["displayName"], "state": format!("BATCH_STATE_{state}")},
        });
        if matches!(self.stage, Stage::Done | Stage::Cancelled) {
            let output = json!({"inlinedResponses": {"inlinedResponses": self.result_lines()}});
            operation["metadata"]["output"] = output;
        }
        operation
    }

    fn result_lines(&self) -> Vec<Value> {
        let has_expired = self.stage == Stage::Expired;
        let results = self.results.iter();
        results
            .map(|(id, outcome)| outcome.line(self.api, id, has_expired))
            .collect()
    }
}

impl Outcome {
    fn line(&self, api: Api, id: &str, has_expired: bool) -> Value {
        let (kind, message, grpc_code) = match self {
            Self::Error(400) => ("invalid_request_error", "The prompt is too long.", 3),
            Self::Error(_) => ("api_error", "The server had an error.", 13),
            _ => ("", "The request was not run.", 1),
        };
        let error = json!({"type": kind, "message": message});
        match (api, self) {
            (Api::OpenAi, Self::Reply(body)) => {
                json!({"custom_id": id, "response": {"status_code": 200, "body": body}, "error": null})
            }
            (Api::OpenAi, Self::Error(status)) => {
                json!({"custom_id": id, "response": {"status_code": status, "body": {"error": error}}, "error": null})
            }
            (Api::OpenAi, Self::NotRun) => {
                let code = if has_expired {
                    "batch_expired"
                } else {
                    "batch_cancelled"
                };
                json!({"custom_id": id, "response": null, "error": {"code": code, "message": message}})
            }
            (Api::Anthropic, Self::Reply(body)) => {
                json!({"custom_id": id, "result": {"type": "succeeded", "message": body}})
            }
            (Api::Anthropic, Self::Error(_)) => {
                json!({"custom_id": id, "result": {"type": "errored", "error": {"type": "error", "error": error}}})
            }
            (Api::Anthropic, Self::NotRun) => {
                json!({"custom_id": id, "result": {"type": if has_expired { "expired" } else { "canceled" }}})
            }
            (Api::Gemini, Self::Reply(body)) => json!({"metadata": {"key": id}, "response": body}),
            (Api::Gemini, _) => {
                json!({"metadata": {"key": id}, "error": {"code": grpc_code, "message": message}})
            }
        }
    }
}

/// The number at the end of an id such as `batch-7`.
fn number(id: &str) -> usize {
    id.rsplit('-').next().unwrap().parse().unwrap()
}

fn lines(values: Vec<Value>) -> Response {
    let text: String = values.iter().map(|value| format!("{value}\n")).collect();
    Response::new("application/octet-stream", vec![text.into_bytes()])
}
